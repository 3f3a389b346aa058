"""From codes to count tensors: the kernels, and the passes over memory, a file or Dask."""
