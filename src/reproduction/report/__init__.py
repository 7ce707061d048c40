"""A run's report: its figures, its claims and its page."""
