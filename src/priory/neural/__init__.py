"""The training of the public networks."""
