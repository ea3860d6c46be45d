"""Rows that come from files or from a cluster, and files that are written."""
