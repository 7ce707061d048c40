"""Explanations of recommendations, and shift-consistent completion."""
