"""Naive and augmented Bayes: counting, EM, structure search and updates."""
