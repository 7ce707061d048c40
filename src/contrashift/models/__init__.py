"""Recommenders, and their retraining with ratings removed."""
