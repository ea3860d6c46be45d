import itertools
from fractions import Fraction as F

import numpy as np
import pytest

from priory.errors import InputError
from priory.probability import Joint, diagnostic_test, posterior

XOR = Joint.from_rows(["a", "b", "c"], [(a, b, a ^ b) for a in (0, 1) for b in (0, 1)])


def test_a_rare_disease_makes_most_positives_false():
    exact = diagnostic_test(F(1, 100), F(1, 20), F(1, 10))
    assert (exact.healthy_if_positive, exact.sick_if_positive) == (F(11, 13), F(2, 13))
    assert exact.positive == F(585, 10_000)
    assert (exact.sick_if_negative, exact.healthy_if_negative) == (F(2, 1883), F(1881, 1883))
    assert diagnostic_test(0.01, 0.05, 0.1).healthy_if_positive == pytest.approx(11 / 13)


def test_posterior_keeps_the_shape_and_exactness_of_its_input():
    assert posterior({"x": F(1, 3), "y": F(2, 3)}, {"y": 1, "x": 4}) == {"x": F(2, 3), "y": F(1, 3)}
    assert posterior(np.array([0.5, 0.5]), np.array([3.0, 1.0])) == [0.75, 0.25]
    assert all(isinstance(p, F) for p in posterior([1, 0], [3, 2]))


def test_marginals_and_conditioning():
    assert XOR.marginal("c").table == {(0,): F(1, 2), (1,): F(1, 2)}
    assert XOR.given(c=1).table == {(0, 1): F(1, 2), (1, 0): F(1, 2)}
    assert XOR.probability(a=1, b=0) == XOR.probability(b=0, a=1) == F(1, 4)
    assert XOR.probability(a=7) == 0
    assert XOR.probability() == 1


def test_independence_can_vanish_under_conditioning():
    assert XOR.independent("a", "b")
    assert XOR.independent("a", "c")
    assert not XOR.independent("a", "b", given="c")
    assert not XOR.independent(["a", "b"], "c")


@pytest.mark.parametrize("number", [F, float])
def test_independence_can_appear_under_conditioning(number):
    def chance(value, cause):
        return F(9, 10) if value == cause else F(1, 10)

    table = {
        (z, x, y): number(chance(x, z) * chance(y, z) / 2)
        for z, x, y in itertools.product((0, 1), repeat=3)
    }
    joint = Joint(("z", "x", "y"), table)
    assert joint.independent("x", "y", given="z")
    assert not joint.independent("x", "y")


def test_fractions_show_a_dependence_too_small_for_floats():
    tiny, quarter = F(1, 10**30), F(1, 4)
    table = {(a, b): quarter + (tiny if a == b else -tiny) for a in (0, 1) for b in (0, 1)}
    assert not Joint(("a", "b"), table).independent("a", "b")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: posterior([0.5, 0.6], [1, 1]), "add up to 1.1"),
        (lambda: posterior([0.5, 0.5], [1]), "same hypotheses"),
        (lambda: posterior([1, 0], [0, 1]), "probability 0"),
        (lambda: posterior([0.5, 0.5], [float("nan"), 1]), "nan"),
        (lambda: posterior([F(3, 2), F(-1, 2)], [1, 1]), "from 0 to 1"),
        (lambda: posterior(0.5, [1]), "sequence or a mapping"),
        (lambda: diagnostic_test(5, 0.1, 0.1), "prevalence"),
        (lambda: XOR.given(a=0, b=0, c=1), "probability 0"),
        (lambda: XOR.marginal("d"), "no variable 'd'"),
        (lambda: Joint(("a", "b"), {1: 1}), "one value for each"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
