"""Surprise's SVD, with and without biases."""
