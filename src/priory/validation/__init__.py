"""Figures that hold on the rows being filled: the plan of folds, the estimate and novelty."""
