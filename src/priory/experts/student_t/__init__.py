"""A multivariate Student-t density for each class."""
