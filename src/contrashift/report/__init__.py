"""Figures, claims and the page, all made from result tables alone."""
