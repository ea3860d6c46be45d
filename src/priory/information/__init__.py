"""Entropy, mutual information, codes and coin flips, all in bits."""

from priory.information.codes import CoinSampler, huffman_code
from priory.information.entropies import cross_entropy, entropy, kl_divergence

__all__ = ["CoinSampler", "cross_entropy", "entropy", "huffman_code", "kl_divergence"]
