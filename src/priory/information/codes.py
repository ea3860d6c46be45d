"""Outcomes as strings of bits: the shortest code, and sampling with a fair coin."""

import heapq
import math
import operator
import random
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from priory.errors import InputError
from priory.probability import Distribution, as_distribution


def huffman_code(distribution: Distribution) -> dict[Any, str]:
    """The prefix code of least expected length. An outcome of probability 0 gets no codeword.

    The code is canonical: codewords count upward in order of length, then of outcome.

    Parameters
    ----------
    distribution : sequence or mapping of numbers

    Returns
    -------
    dict
        Each outcome's codeword, as a string of 0 and 1.

    Examples
    --------
    >>> huffman_code({"a": 1 / 2, "b": 1 / 4, "c": 1 / 8, "d": 1 / 8})
    {'a': '0', 'b': '10', 'c': '110', 'd': '111'}
    """
    masses = {outcome: mass for outcome, mass in as_distribution(distribution).items() if mass}
    # Nodes are numbered as they are made, so a parent comes after its children.
    heap = sorted((mass, node) for node, mass in enumerate(masses.values()))
    parents = [0] * (2 * len(masses) - 1)
    for node in range(len(masses), len(parents)):
        (mass_a, a), (mass_b, b) = heapq.heappop(heap), heapq.heappop(heap)
        parents[a] = parents[b] = node
        heapq.heappush(heap, (mass_a + mass_b, node))
    depths = [0] * len(parents)
    for node in reversed(range(len(parents) - 1)):
        depths[node] = depths[parents[node]] + 1

    lengths = dict(zip(masses, depths, strict=False))
    code = dict.fromkeys(masses, "")
    word = previous = 0
    for outcome in sorted(masses, key=lengths.__getitem__):
        word <<= lengths[outcome] - previous
        previous = lengths[outcome]
        code[outcome] = f"{word:b}".zfill(previous) if previous else ""
        word += 1
    return code


class CoinSampler:
    """Draws exactly from a rational distribution with the fewest fair flips on average.

    This is Knuth and Yao's tree: an outcome has a leaf at depth k wherever its probability has a 1
    in the k-th binary place. It needs between H and H + 2 flips for an entropy of H bits.

    Parameters
    ----------
    distribution : sequence or mapping of numbers
        A float stands for the decimal that it prints as.
    coin : int or callable, optional
        A seed, or a function that returns 0 or 1.

    Attributes
    ----------
    flips : int
        The flips made so far.

    Examples
    --------
    >>> sampler = CoinSampler({"a": 0.5, "b": 0.25, "c": 0.25}, iter([1, 0, 0]).__next__)
    >>> sampler.sample(2), sampler.flips, sampler.expected_flips
    (['b', 'a'], 3, 1.5)
    """

    def __init__(
        self, distribution: Distribution, coin: int | Callable[[], int] | None = None
    ) -> None:
        masses = {
            outcome: Fraction(repr(mass)) if isinstance(mass, float) else mass
            for outcome, mass in as_distribution(distribution).items()
        }
        scale = math.lcm(*(mass.denominator for mass in masses.values()))
        self._remainders = {outcome: int(mass * scale) for outcome, mass in masses.items()}
        self._whole = sum(self._remainders.values())
        self._leaves: list[list[Any]] = []
        if not callable(coin):
            seed = None if coin is None else operator.index(coin)
            coin = partial(random.Random(seed).getrandbits, 1)
        self._coin = coin
        self.flips = 0

    def draw(self) -> Any:
        """One random outcome."""
        node = depth = 0
        while node >= len(leaves := self._leaves_at(depth)):
            side = self._coin()
            if side not in (0, 1):
                raise InputError(f"the coin must give 0 or 1, not {side!r}")
            node = 2 * (node - len(leaves)) + int(side)
            depth += 1
            self.flips += 1
        return leaves[node]

    def sample(self, n: int) -> list[Any]:
        """A list of `n` random outcomes."""
        return [self.draw() for _ in range(n)]

    @property
    def expected_flips(self) -> float:
        """The average for one draw: the sum over depths of the chance of going deeper."""
        total, nodes, depth = 0.0, 1, 0
        while True:
            nodes -= len(self._leaves_at(depth))
            deeper = math.ldexp(nodes, -depth)
            if total + deeper == total:
                return total
            total, nodes, depth = total + deeper, 2 * nodes, depth + 1

    def _leaves_at(self, depth: int) -> list[Any]:
        # The tree is infinite unless all denominators are powers of 2, so it grows on demand.
        if depth == len(self._leaves):
            remainders, whole = self._remainders, self._whole
            self._leaves.append([outcome for outcome, r in remainders.items() if r >= whole])
            self._remainders = {outcome: 2 * (r % whole) for outcome, r in remainders.items()}
        return self._leaves[depth]
