"""Nearest neighbors, as Parzen windows with a heavy-tailed kernel."""
