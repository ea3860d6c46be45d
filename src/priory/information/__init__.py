"""Entropy, mutual information, codes and coin flips, all in bits."""

from priory.information.codes import CoinSampler, huffman_code
from priory.information.entropies import cross_entropy, entropy, kl_divergence
from priory.information.from_data import conditional_mutual_information, mutual_information

__all__ = [
    "CoinSampler",
    "conditional_mutual_information",
    "cross_entropy",
    "entropy",
    "huffman_code",
    "kl_divergence",
    "mutual_information",
]
