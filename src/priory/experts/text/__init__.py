"""Multinomials, linear SVMs and EM on the tf-idf of a text column."""
