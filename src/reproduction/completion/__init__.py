"""The shift-consistent completion paper's evaluation: theorems, errors, and one user's shift."""
