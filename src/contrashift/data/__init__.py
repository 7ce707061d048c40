"""Ratings with frozen ids, and the ways to obtain them."""
