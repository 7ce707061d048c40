"""One script a step: read the inputs, call the library, write the outputs."""
