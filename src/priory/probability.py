"""Discrete distributions and Bayes' rule. Fractions and whole numbers in give exact fractions out.

A distribution is a sequence of probabilities, whose outcomes are 0, 1, ..., or a mapping from
outcome to probability.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational, Real
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from priory.errors import InputError

__all__ = ["Diagnosis", "Joint", "diagnostic_test", "posterior"]

Number = Fraction | float
Distribution = Mapping[Any, Number] | Iterable[Number]
Names = str | Sequence[str]

_SLACK = 1e-6  # how far from 1 floats may add up; single precision needs this much


def as_number(value: object, name: str, most: float = 1) -> Number:
    """A Fraction or a float from 0 to `most`."""
    number: Number = math.nan
    if isinstance(value, Rational):
        number = Fraction(int(value.numerator), int(value.denominator))
    elif isinstance(value, Real):
        number = float(value)
    if 0 <= number <= most and number != math.inf:
        return number
    allowed = "a finite number, at least 0" if most == math.inf else f"a number from 0 to {most}"
    raise InputError(f"{name} must be {allowed}, not {value!r}")


def as_probabilities(values: ArrayLike | Sequence[Any], name: str) -> np.ndarray:
    """An array of any shape: of Fractions where every value is exact, else of floats."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        for extreme in (values.min(initial=0), values.max(initial=0)):
            as_number(float(extreme), name)
        return values.astype(np.float64)
    given = np.asarray(values, object)
    numbers = [as_number(value, name) for value in given.flat]
    exact = all(isinstance(number, Fraction) for number in numbers)
    return np.array(numbers, object if exact else np.float64).reshape(given.shape)


def as_distribution(distribution: Distribution, name: str = "distribution") -> dict[Any, Number]:
    """Each outcome's probability, checked."""
    given = _by_outcome(distribution, name)
    masses = {key: as_number(mass, f"a probability in the {name}") for key, mass in given.items()}
    check_total(sum(masses.values()), f"the {name}")
    return masses


def check_total(total: Number, name: str) -> None:
    if total != 1 and not (isinstance(total, float) and abs(total - 1) <= _SLACK):
        raise InputError(f"the probabilities in {name} add up to {total}, not 1")


def _by_outcome(values: Distribution, name: str) -> dict[Any, Any]:
    if hasattr(values, "items"):
        return dict(values.items())
    if not isinstance(values, Iterable):
        raise InputError(f"the {name} must be a sequence or a mapping, not {values!r}")
    return dict(enumerate(values))


def _normalized(masses: Mapping[Any, Number]) -> dict[Any, Number]:
    total = sum(masses.values())
    if total == 0:
        raise InputError("the evidence has probability 0, so nothing can be concluded from it")
    return {outcome: mass / total for outcome, mass in masses.items()}


@overload
def posterior(prior: Mapping[Any, Number], likelihood: Distribution) -> dict[Any, Number]: ...
@overload
def posterior(prior: Iterable[Number], likelihood: Distribution) -> list[Number]: ...
def posterior(prior: Distribution, likelihood: Distribution) -> Distribution:
    """Bayes' rule: P(h | e) from P(h) and P(e | h).

    Parameters
    ----------
    prior, likelihood : sequence or mapping of numbers
        P(h) and P(e | h) for each hypothesis h.

    Returns
    -------
    dict or list
        A dict if the prior is a mapping.

    Examples
    --------
    >>> posterior([Fraction(1, 2), Fraction(1, 2)], [Fraction(3, 16), Fraction(2, 16)])
    [Fraction(3, 5), Fraction(2, 5)]
    """
    before, given = as_distribution(prior, "prior"), _by_outcome(likelihood, "likelihood")
    if before.keys() != given.keys():
        raise InputError("the prior and the likelihood must cover the same hypotheses")
    after = _normalized(
        {
            key: mass * as_number(given[key], "a likelihood", math.inf)
            for key, mass in before.items()
        }
    )
    return after if hasattr(prior, "items") else list(after.values())


class Joint:
    """A distribution over named variables.

    Parameters
    ----------
    variables : str or sequence of str
    table : mapping from tuple to number
        The probability of each combination of values. Those left out have probability 0.

    Examples
    --------
    >>> dice = Joint.from_rows(["a", "sum"], [(a, a + b) for a in (1, 2) for b in (1, 2)])
    >>> dice.given(sum=3).probability(a=1)
    Fraction(1, 2)
    """

    def __init__(self, variables: Names, table: Mapping[Any, Number]) -> None:
        self.variables = _names(variables)
        if len(set(self.variables)) < len(self.variables):
            raise InputError(f"a variable is named twice in {self.variables}")
        self.table: dict[tuple[Any, ...], Number] = {}
        for outcome, mass in as_distribution(table, "table").items():
            values = outcome if isinstance(outcome, tuple) else (outcome,)
            if len(values) != len(self.variables):
                raise InputError(f"{outcome!r} needs one value for each of {self.variables}")
            self.table[values] = mass

    @classmethod
    def from_rows(cls, variables: Names, rows: Iterable[Iterable[Any]]) -> "Joint":
        """The `Joint` of the exact frequencies of rows, which hold a value for each variable."""
        counts = Counter(map(tuple, rows))
        total = counts.total()
        return cls(variables, {row: Fraction(count, total) for row, count in counts.items()})

    def __repr__(self) -> str:
        return f"Joint({self.variables!r}, {self.table!r})"

    def probability(self, /, **event: Any) -> Number:
        """The probability that the named variables take these values."""
        return self.marginal(*event).table.get(tuple(event.values()), Fraction(0))

    def marginal(self, *variables: str) -> "Joint":
        """The `Joint` of these variables, with the others summed out."""
        places = self._places(variables)
        masses: dict[tuple[Any, ...], Number] = {}
        for outcome, mass in self.table.items():
            kept = tuple(outcome[place] for place in places)
            masses[kept] = masses.get(kept, 0) + mass
        return Joint(variables, _normalized(masses))

    def given(self, /, **evidence: Any) -> "Joint":
        """The `Joint` of the other variables, once these values are known."""
        known = list(zip(self._places(evidence), evidence.values(), strict=True))
        matching = {
            outcome: mass
            for outcome, mass in self.table.items()
            if all(outcome[place] == value for place, value in known)
        }
        others = [name for name in self.variables if name not in evidence]
        return Joint(self.variables, _normalized(matching)).marginal(*others)

    def independent(self, a: Names, b: Names, given: Names = ()) -> bool:
        """Whether P(a, b | given) = P(a | given) P(b | given) for all values.

        Parameters
        ----------
        a, b, given : str or sequence of str

        Returns
        -------
        bool
            Exact for fractions, and to a relative 1e-9 for floats.
        """
        a, b, given = _names(a), _names(b), _names(given)
        together = self.marginal(*given, *a, *b).table
        with_a, with_b = self.marginal(*given, *a).table, self.marginal(*given, *b).table
        alone = self.marginal(*given).table
        # Both sides add up to 1, so if the listed outcomes agree, no others have any mass left.
        for outcome, mass in together.items():
            condition, until_b = outcome[: len(given)], len(given) + len(a)
            left = mass * alone[condition]
            right = with_a[outcome[:until_b]] * with_b[condition + outcome[until_b:]]
            if not (math.isclose(left, right) if isinstance(left, float) else left == right):
                return False
        return True

    def _places(self, names: Iterable[str]) -> list[int]:
        for name in names:
            if name not in self.variables:
                raise InputError(f"there is no variable {name!r} among {self.variables}")
        return [self.variables.index(name) for name in names]


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@dataclass(frozen=True)
class Diagnosis:
    """What a test result says, as `diagnostic_test` returns it.

    Attributes
    ----------
    joint : Joint
        Over the booleans `sick` and `positive`.
    positive : Fraction or float
        The probability of a positive result.
    sick_if_positive, healthy_if_positive, sick_if_negative, healthy_if_negative : Fraction or float
    """

    joint: Joint

    @property
    def positive(self) -> Number:
        return self.joint.probability(positive=True)

    @property
    def sick_if_positive(self) -> Number:
        return self.joint.given(positive=True).probability(sick=True)

    @property
    def healthy_if_positive(self) -> Number:
        return self.joint.given(positive=True).probability(sick=False)

    @property
    def sick_if_negative(self) -> Number:
        return self.joint.given(positive=False).probability(sick=True)

    @property
    def healthy_if_negative(self) -> Number:
        return self.joint.given(positive=False).probability(sick=False)


def diagnostic_test(
    prevalence: Number, false_positive_rate: Number, false_negative_rate: Number
) -> Diagnosis:
    """Turn a test's error rates into the chances that a patient asks about.

    Parameters
    ----------
    prevalence, false_positive_rate, false_negative_rate : Fraction or float
        P(sick), P(positive | healthy) and P(negative | sick).

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> diagnostic_test(Fraction("0.01"), Fraction("0.05"), Fraction("0.1")).healthy_if_positive
    Fraction(11, 13)
    """
    sick = as_number(prevalence, "prevalence")
    alarm = as_number(false_positive_rate, "false_positive_rate")
    miss = as_number(false_negative_rate, "false_negative_rate")
    table = {
        (True, True): sick * (1 - miss),
        (True, False): sick * miss,
        (False, True): (1 - sick) * alarm,
        (False, False): (1 - sick) * (1 - alarm),
    }
    return Diagnosis(Joint(("sick", "positive"), table))
