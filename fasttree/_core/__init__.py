"""The compiled kernels, built from `src/`."""
