"""A fitted model: predict, explain, sample, save and load."""
