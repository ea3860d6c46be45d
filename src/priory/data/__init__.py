"""Rows, labels and folds in memory, behind one face."""
