"""Compiling numba kernels, and the vector operations that they are written in."""
