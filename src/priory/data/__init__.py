"""From files and frames to the arrays that kernels read."""
