"""One likelihood a file, each with additive statistics."""
