"""Naive Bayes on boolean columns as a course teaches it, on the same engine as the rest."""

from priory.model.tables import DecisionRule, Tables
from priory.textbook.distributions import generate, hide, naive_source, xor_chain
from priory.textbook.experiment import compare
from priory.textbook.naive import classify, em, maxlike

__all__ = [
    "DecisionRule",
    "Tables",
    "classify",
    "compare",
    "em",
    "generate",
    "hide",
    "maxlike",
    "naive_source",
    "xor_chain",
]
