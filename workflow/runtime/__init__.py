"""What happens around the jobs of a run: locks, its record, and the results that it adopts."""
