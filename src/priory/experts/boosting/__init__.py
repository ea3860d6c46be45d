"""Gradient-boosted trees on binned features (Friedman, 2001)."""
