"""The published results: merging runs into them, and rebuilding what follows from them."""
