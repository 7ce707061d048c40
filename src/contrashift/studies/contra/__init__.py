"""The Contra+ paper's evaluation: removal subsets, tuning, metrics and statistics."""
