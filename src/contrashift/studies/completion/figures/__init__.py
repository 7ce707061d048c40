"""Figures 1 to 7, each a function from result tables to a matplotlib figure."""
