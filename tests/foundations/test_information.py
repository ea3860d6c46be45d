import itertools
import math
from collections import Counter
from fractions import Fraction as F

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from sklearn.metrics import mutual_info_score

from priory.errors import InputError
from priory.information import (
    CoinSampler,
    conditional_mutual_information,
    cross_entropy,
    entropy,
    huffman_code,
    kl_divergence,
    mutual_information,
)

EVEN = [F(1, 4)] * 4
SKEWED = [F(1, 2), F(1, 4), F(1, 8), F(1, 8)]


def test_known_entropies():
    assert (entropy(EVEN), entropy(SKEWED), entropy([1, 0])) == (2, 1.75, 0)
    assert (cross_entropy(SKEWED, EVEN), cross_entropy(EVEN, SKEWED)) == (2, 2.25)
    assert kl_divergence({"a": 0.5, "b": 0.5}, {"a": 1}) == math.inf
    assert cross_entropy([0, 1], [1 - F(1, 2**5000), F(1, 2**5000)]) == 5000
    with pytest.raises(InputError, match="same outcomes"):
        kl_divergence(EVEN, [0.5, 0.5])


def test_entropies_agree_with_scipy():
    p, q = np.random.default_rng(0).dirichlet(np.ones(30), 2)
    assert entropy(p) == pytest.approx(scipy.stats.entropy(p, base=2))
    assert kl_divergence(p, q) == pytest.approx(scipy.stats.entropy(p, q, base=2))
    assert cross_entropy(p, q) == pytest.approx(entropy(p) + kl_divergence(p, q))


def test_known_codes():
    assert [len(word) for word in huffman_code(SKEWED).values()] == [1, 2, 3, 3]
    assert huffman_code({"sure": 1, "never": 0}) == {"sure": ""}


@pytest.mark.parametrize("seed", range(5))
def test_no_prefix_code_is_shorter_than_huffmans(seed):
    p = np.random.default_rng(seed).dirichlet(np.ones(5))
    words = list(huffman_code(p).values())
    assert not any(a.startswith(b) for a, b in itertools.permutations(words, 2))
    lengths = np.array(list(itertools.product(range(1, 5), repeat=5)))
    possible = lengths[(0.5**lengths).sum(axis=1) <= 1]
    assert p @ [len(word) for word in words] == pytest.approx((possible @ p).min())


@pytest.mark.parametrize("p", [SKEWED, [F(1, 3), F(2, 3)], [F(1, 7), 0, F(2, 5), F(16, 35)]])
def test_all_flip_sequences_together_give_each_outcome_its_binary_digits(p):
    depth, reached = 10, Counter()
    for flips in itertools.product((0, 1), repeat=depth):
        try:
            reached[CoinSampler(p, iter(flips).__next__).draw()] += 1
        except StopIteration:
            continue
    assert [reached[outcome] for outcome in range(len(p))] == [int(m * 2**depth) for m in p]
    assert entropy(p) <= CoinSampler(p).expected_flips < entropy(p) + 2


def test_the_sampler_counts_its_flips():
    sampler = CoinSampler(SKEWED, 0)
    drawn = sampler.sample(20_000)
    assert sampler.flips == sum([1, 2, 3, 3][outcome] for outcome in drawn)
    assert sampler.flips / 20_000 == pytest.approx(1.75, abs=0.02)
    assert sampler.expected_flips == 1.75
    assert CoinSampler(SKEWED, 0).sample(50) == drawn[:50]
    assert CoinSampler([F(1, 3)] * 3).expected_flips == pytest.approx(8 / 3)


def test_a_sure_outcome_takes_no_flip_and_a_bad_coin_is_refused():
    sampler = CoinSampler({"never": 0, "sure": 1})
    assert (sampler.draw(), sampler.flips, sampler.expected_flips) == ("sure", 0, 0)
    with pytest.raises(InputError, match="0 or 1"):
        CoinSampler(EVEN, lambda: "heads").draw()


@pytest.mark.parametrize("n_levels", [3, 2000])
def test_mutual_information_agrees_with_scikit_learn_and_obeys_the_chain_rule(n_levels):
    a, b, c = np.random.default_rng(0).integers(0, n_levels, (3, 5000))
    b = (a + b // 2) % n_levels
    assert mutual_information(a, b) == pytest.approx(mutual_info_score(a, b) / math.log(2))
    assert mutual_information(a, np.column_stack([b, c])) == pytest.approx(
        mutual_information(a, c) + conditional_mutual_information(a, b, c)
    )


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_missing_rows_are_skipped_and_weights_count_as_copies(column):
    a, b = column(["x", "y", None, "y", "x"]), column([1.0, 2.0, 1.0, float("nan"), 2.0])
    assert mutual_information(a, b, sample_weight=[3, 1, 9, 9, 0]) == pytest.approx(
        entropy([3 / 4, 1 / 4])
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_several_columns_count_as_one_variable(frame):
    both = frame({"a": ["n", "n", "y", "y", None], "b": [0, 1, 0, 1, 1]})
    assert mutual_information(both, [0, 1, 1, 0, 0]) == 1


def test_variables_without_common_rows_are_refused():
    with pytest.raises(InputError, match="same number of rows"):
        mutual_information([1, 2], [1])
    with pytest.raises(InputError, match="no row"):
        mutual_information([1, None], [None, 1])
