"""Comparing completions with each other and with other recommenders."""
