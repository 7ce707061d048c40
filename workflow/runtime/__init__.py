"""What happens around the jobs of a run: the screen, locks, GPUs, SLURM's states, the record."""
