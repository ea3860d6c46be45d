"""Databases: one file for each kind, behind `Connection`. Tables are read as a file format."""
