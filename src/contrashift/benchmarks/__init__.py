"""The check of the GPU engines, `python -m contrashift.benchmarks.gpu`."""
