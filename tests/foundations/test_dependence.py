import itertools

import numpy as np
import pytest

from priory.errors import InputError
from priory.information.dependence import class_information, pair_information
from priory.parallel import jobs


def slow_information(a, b, given, weights):
    """(bits, freedom, weight) of I(a; b | given), from the full table."""
    keep = (a >= 0) & (b >= 0) & (given >= 0)
    table = np.zeros((4, a.max() + 2, b.max() + 2))
    np.add.at(table, (given[keep], a[keep], b[keep]), weights[keep])
    bits = freedom = 0.0
    for joint in table[table.sum(axis=(1, 2)) > 0]:
        left, right = joint.sum(axis=1), joint.sum(axis=0)
        apart = np.outer(left, right) / joint.sum()
        seen = joint > 0
        bits += (joint[seen] * np.log2(joint[seen] / apart[seen])).sum() / table.sum()
        freedom += (np.count_nonzero(left) - 1) * (np.count_nonzero(right) - 1)
    return bits, freedom, table.sum()


def random_rows(n_rows, levels, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, levels, (n_rows, len(levels))).astype(np.int32)
    classes = rng.integers(-1, 4, n_rows).astype(np.int32)
    return codes, levels, classes, rng.choice([0, 0.3, 1, 2.5], n_rows)


@pytest.mark.parametrize("n_rows", [7, 300, 5000])
def test_the_kernel_agrees_with_full_tables(n_rows):
    codes, levels, classes, weights = rows = random_rows(n_rows, [2, 900, 1, 5, 0, 700, 3, 4, 2])
    found = pair_information(*rows)
    for i, j in itertools.permutations(range(len(levels)), 2):
        expected = slow_information(codes[:, i], codes[:, j], classes, weights)
        assert (found.bits[i, j], found.freedom[i, j], found.weight[i, j]) == pytest.approx(
            expected, abs=1e-10
        )
    assert not found.bits.diagonal().any()
    found = class_information(*rows)
    for j in range(len(levels)):
        expected = slow_information(codes[:, j], classes, np.zeros(n_rows, int), weights)
        assert (found.bits[j], found.freedom[j], found.weight[j]) == pytest.approx(
            expected, abs=1e-10
        )


@pytest.mark.parametrize("weight", [1.0, 0.1, 1e7 / 3])
def test_exact_independence_gives_exact_zeros(weight):
    grid = np.array(list(itertools.product([0, 1, 1], [0, 1, 2, 2, 2], [0, 0, 1], [0, 1, 1])))
    grid = np.tile(grid, (200, 1)).astype(np.int32)
    rows = grid[:, :3], [2, 3, 2], grid[:, 3], np.full(len(grid), weight)
    assert not pair_information(*rows).bits.any()
    assert not class_information(*rows).bits.any()


def test_the_correction_centers_independent_columns_on_zero():
    codes, levels, classes, _ = random_rows(3000, [5] * 30)
    found = pair_information(codes, levels, classes, np.ones(3000))
    assert abs(found.corrected.mean()) < 0.05 * found.bits.mean()


def test_the_thread_count_changes_nothing():
    rows = random_rows(30_000, [4] * 30)
    with jobs(1):
        alone = pair_information(*rows)
    with jobs(3):
        assert np.array_equal(pair_information(*rows).bits, alone.bits)


def test_codes_out_of_range_count_as_missing():
    codes, levels, classes, weights = random_rows(200, [3, 3])
    wild = np.where(codes < 0, np.array([2**31 - 1, -(2**31)], np.int32), codes)
    expected = pair_information(codes, levels, classes, weights).bits
    assert np.array_equal(pair_information(wild, levels, classes, weights).bits, expected)


def test_no_labeled_row_gives_zeros_and_wrong_shapes_are_refused():
    codes, levels, classes, weights = random_rows(20, [3, 3])
    assert not pair_information(codes, levels, classes, 0 * weights).corrected.any()
    assert not class_information(codes, levels, classes, 0 * weights).corrected.any()
    with pytest.raises(InputError):
        pair_information(codes, levels, classes[:5], weights[:5])
