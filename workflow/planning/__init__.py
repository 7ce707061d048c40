"""What the Snakefile works out before any job starts."""
