"""The experts of the default classifier: each with its fit, its scorer and its kernels."""
