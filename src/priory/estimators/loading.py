"""From a model file to the estimator that wrote it."""

import os

from priory.errors import InputError
from priory.estimators.base import Estimator
from priory.estimators.default import Classifier
from priory.estimators.generative import AugmentedNaiveBayes, NaiveBayes
from priory.estimators.neural import NeuralClassifier, NeuralRegressor
from priory.model.storage import files as storage

_ESTIMATORS: tuple[type[Estimator], ...] = (
    Classifier,
    NaiveBayes,
    AugmentedNaiveBayes,
    NeuralClassifier,
    NeuralRegressor,
)


def load(path: str | os.PathLike[str]) -> Estimator:
    """Open a model that `save` or `priory train` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        Fitted, and of the class that was saved.
    """
    model = storage.load(path)
    try:
        return {each._kind: each for each in _ESTIMATORS}[model.kind].of(model)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not a valid priory model: bad options ({error})") from None
