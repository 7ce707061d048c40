"""Turns the files and frames that people have into a table of entries."""
