"""Small multilayer perceptrons, one for each fold."""
