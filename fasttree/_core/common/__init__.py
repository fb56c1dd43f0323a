"""Element types, CPU capabilities, buffers and sorting, which all kernels share."""
