"""Views that encode columns as the arrays that kernels read."""
