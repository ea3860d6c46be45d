"""Modules with a forward pass and a local derivative."""
