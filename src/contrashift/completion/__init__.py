"""Shift-consistent (SC) and unit-consistent (UC) completion of sparse matrices and tensors."""
