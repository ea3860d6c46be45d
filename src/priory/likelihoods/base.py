"""What every likelihood provides. Fitting, EM, streaming and explaining use nothing else."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from priory.data.labels import Labels
from priory.data.schema import Schema
from priory.data.stored import require
from priory.data.table import View
from priory.errors import InputError
from priory.kernels.arrays import Codes, Flags, Floats, Ints
from priory.symbolic import Tensor

if TYPE_CHECKING:
    import polars as pl

    from priory.features.numeric.values import Matrix

Cells = TypeVar("Cells")


class ByColumn(NamedTuple):
    """Evidence for every row from each of some columns, which may repeat."""

    columns: Ints
    nats: Floats  # (rows, columns)


class ByCell(NamedTuple):
    """Evidence from single cells of a sparse table."""

    rows: Ints
    columns: Ints
    nats: Floats


class ByWord(NamedTuple):
    """Evidence from the words of a text column. A row may list a word more than once."""

    column: int
    rows: Ints
    words: pl.Series
    nats: Floats


class Joint(NamedTuple):
    """Evidence for every row that cannot be split by column."""

    name: str
    nats: Floats


Terms = ByColumn | ByCell | ByWord | Joint


class Scorer(ABC, Generic[Cells]):
    """A fitted factor, with all that prediction needs: a frozen dataclass with `eq=False`."""

    view: View[Cells]

    @abstractmethod
    def evidence(self, cells: Cells, scores: Floats) -> None:
        """Add log P(row | class) to the C-ordered (rows, classes) scores."""

    @abstractmethod
    def terms(self, cells: Cells, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        """Each row's evidence for its chosen class less that for its rival, piece by piece."""

    @abstractmethod
    def check(self, schema: Schema, n_classes: int) -> None:
        """Raise unless the view and every shape and index are safe for the kernels."""

    def in_brief(self) -> Scorer[Cells]:
        """The same evidence, in fewer terms where all of them take long to work out."""
        return self

    def export(self, cells: Any) -> Tensor:
        """`evidence` as a (classes,) tensor, from what the view's `export` gave."""
        raise NotImplementedError

    def edges(self) -> list[tuple[int, int]]:
        """The (parent, child) pairs of columns whose dependence is modeled."""
        return []


def margin(scores: Floats, chosen: Codes, rival: Codes) -> Floats:
    """Each row's score for its chosen class less that for its rival; 0 if both are impossible."""
    rows = np.arange(len(scores))
    ours, theirs = scores[rows, chosen], scores[rows, rival]
    return np.subtract(ours, theirs, out=np.zeros(len(rows)), where=ours != theirs)


class Statistics(ABC):
    """What a factor keeps of its rows: a value, with keys on one axis and classes on another."""

    @abstractmethod
    def __add__(self, other: Self) -> Self:
        """Both have the same keys and classes: `moved` sees to that."""

    @abstractmethod
    def __sub__(self, other: Self) -> Self:
        """Raises `NeverLearned` where a count would turn negative."""

    @abstractmethod
    def moved(self, keys: Ints | None, classes: Ints) -> Self:
        """Rearranged: each new key and class takes the old one at that position, or none at -1."""

    @abstractmethod
    def check(self, n_keys: int, n_classes: int) -> None: ...

    def seen(self) -> Flags | None:
        """Which keys some row has, where that is known."""
        return None


class NeverLearned(InputError):
    def __str__(self) -> str:
        return "cannot forget these rows: the model has not learned all of them"


Stats = TypeVar("Stats", bound=Statistics)


class Step(NamedTuple):
    """One estimate, as EM needs it."""

    scorer: Scorer[Any]
    parameters: Floats  # on a scale where a change of `tol` is small
    log_prior: float


class Node(NamedTuple):
    """One column of a Bayesian network in which the class is a parent of every column."""

    column: int
    states: list[str]
    parents: list[int]  # other columns
    probabilities: Floats  # (each parent's states..., states, classes)


class Factor(ABC, Generic[Cells, Stats]):
    """A likelihood for some columns, with its choices made: a frozen dataclass with `eq=False`.

    If its field `source` is a `Keyed` view, each batch is surveyed for its own levels or words,
    and statistics are aligned by them.
    """

    source: View[Any]
    reads_once: ClassVar[bool] = False  # whether `summarize` makes one pass over the caller's cells

    @property
    def view(self) -> View[Cells]:
        """What `summarize` reads."""
        return self.source

    @property
    @abstractmethod
    def n_keys(self) -> int:
        """The length of the statistics along their keys."""

    @abstractmethod
    def summarize(self, cells: Cells, labels: Labels) -> Stats: ...

    @abstractmethod
    def estimate(self, statistics: Stats, class_weights: Floats) -> Scorer[Any]: ...

    def step(self, statistics: Stats, class_weights: Floats) -> Step:
        """The M step of EM."""
        raise NotImplementedError

    def held(self, labeled: Stats, pooled: Stats, pooled_weight: Floats) -> Self:
        """With its shrinkage targets fixed for EM, from the labeled rows or all as one class."""
        return self

    def allows(self, statistics: Stats, class_weights: Floats) -> bool:
        """Whether rows could add up to this, where the statistics alone cannot tell."""
        return True

    def sample(
        self, statistics: Stats, class_weights: Floats, index: Codes, rng: np.random.Generator
    ) -> Matrix | list[pl.Series]:
        """Draw the source's columns for rows of these classes."""
        raise InputError(f"the {type(self).__name__.lower()} likelihood cannot draw samples")

    def nodes(self, statistics: Stats, class_weights: Floats) -> list[Node] | None:
        """The columns as a discrete Bayesian network, if they are one."""
        return None

    def check(self, schema: Schema, n_classes: int) -> None:
        self.source.check(schema)
        self.view.check(schema)
        require(getattr(self, "alpha", 0) >= 0, "smoothing")


def log(probabilities: Floats) -> Floats:
    """Minus infinity at zero, without a warning."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities))


def ratio(above: Any, below: Any, otherwise: Any) -> Floats:
    """`above / below`, and `otherwise` where there is nothing to divide by."""
    if np.all(below):
        return np.asarray(above / below)
    return np.asarray(np.where(below > 0, above / np.where(below > 0, below, 1), otherwise))
