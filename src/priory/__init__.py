"""Bayesian classifiers for tables and text, with few labels or many."""
