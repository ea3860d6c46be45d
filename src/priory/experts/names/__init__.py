"""The expert that starts from the names of the classes."""
