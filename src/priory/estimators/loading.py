"""From a model file to the estimator that wrote it."""

import os

import priory
from priory.errors import InputError
from priory.estimators.base import Estimator
from priory.model.storage import files as storage

_ESTIMATORS = {
    "auto": "Classifier",
    "naive": "NaiveBayes",
    "augmented": "AugmentedNaiveBayes",
    "neural": "NeuralClassifier",
    "regression": "NeuralRegressor",
}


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
        estimator: type[Estimator] = getattr(priory, _ESTIMATORS[model.kind])
        return estimator.of(model)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not a valid priory model: bad options ({error})") from None
