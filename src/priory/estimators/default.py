"""The classifier to reach for first."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from priory.data.label_checks import listed_tags
from priory.data.source import Source
from priory.errors import LeakWarning
from priory.estimators.loop import LoopMethods
from priory.kernels.arrays import Floats
from priory.workflow.leaks import leak_warning


class Classifier(LoopMethods):
    """Calibrated predictions for tables and text, from few labels or many, without tuning.

    It stacks several experts, each weighed on labels that it did not see. `fit` gives a
    `LeakWarning` if a column all but gives the label away.

    Parameters
    ----------
    types : dict, optional
        Overrides of the guessed kinds, such as `{"zip": "category"}`. The kinds are "number",
        "category", "text", "date", "vector" and "ignore".
    class_weight : "balanced" or dict, optional
        From class to the factor on its odds.
    random_state : int or None, default=0
        The same data and seed give the same model.
    n_jobs : int, optional
        Threads; by default, one for each core. It never changes a result.
    classes : list or dict, optional
        The names of the classes, or a dict from each to its keywords or a description. Texts can
        then be classified with no label at all, and `y` may be None.
    encoder : str, path-like or object, optional
        A pretrained sentence encoder for the text columns: "english", a name on the model hub, a
        folder with an ONNX file, or an object with `encode(texts)`. A name is downloaded once.
    group : str or int, optional
        A column such as a patient's id. The model is for new groups: it holds each out whole, and
        does not learn from the column.
    time : str or int, optional
        A column of dates or numbers. The model is for later rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    expected_accuracy_ : float or None
        The accuracy on the unlabeled rows, or without any on new rows like the labeled ones.
    expected_accuracy_interval_ : tuple of two floats, or None
        Its 95% interval.

    Examples
    --------
    >>> texts = ["my parcel is late", "I was charged twice", "late again", "charged for nothing"]
    >>> model = Classifier().fit(texts, ["delivery", "billing", None, None])
    >>> model.predict(["where is my parcel?"]).tolist()
    ['delivery']
    """

    _kind = "auto"

    def __init__(
        self,
        types: Mapping[Any, str] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        *,
        classes: Iterable[Any] | Mapping[Any, str | Iterable[str] | None] | None = None,
        encoder: Any = None,
        group: Any = None,
        time: Any = None,
    ) -> None:
        self.types = types
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.classes = classes
        self.encoder = encoder
        self.group = group
        self.time = time

    def novelty(self, X: Any) -> Floats:
        """The chance that each row is of no known class.

        Parameters
        ----------
        X : rows, as in `fit`

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._answers(X).novelty

    def _source(self, X: Any, y: Any, sample_weight: Any = None) -> Source:
        if y is None and self.classes is not None:
            y = self._no_labels(X)
        return self._recipe.widened(super()._source(X, y, sample_weight))

    def _review(self, source: Source) -> None:
        if found := listed_tags(source.classes):
            warnings.warn(
                f"Labels such as {found[1]!r} look like lists of tags, but each was learned as one "
                "class. To learn the tags, split them and use MultiLabelClassifier.",
                stacklevel=3,
            )
        if leak := leak_warning(source, self.group):
            warnings.warn(leak, LeakWarning, stacklevel=3)
