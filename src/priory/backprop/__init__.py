"""Modules with a forward pass and a local derivative, and networks made of them."""

from priory.backprop.graph import Graph
from priory.backprop.losses import softmax_cross_entropy, squared_error
from priory.backprop.modules import Add, Affine, Module, Multiply, ReLU, Sigmoid
from priory.backprop.network import Network

__all__ = [
    "Add",
    "Affine",
    "Graph",
    "Module",
    "Multiply",
    "Network",
    "ReLU",
    "Sigmoid",
    "softmax_cross_entropy",
    "squared_error",
]
