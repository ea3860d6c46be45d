"""From a model file to the estimator that wrote it."""

import os
from typing import Any

from priory.errors import InputError
from priory.estimators.base import Estimator
from priory.estimators.default import Classifier
from priory.estimators.generative import AugmentedNaiveBayes, NaiveBayes
from priory.estimators.multilabel import MultiLabelClassifier
from priory.estimators.neural import NeuralClassifier, NeuralRegressor
from priory.model.storage import files as storage

_ESTIMATORS: tuple[type[Estimator], ...] = (
    Classifier,
    NaiveBayes,
    AugmentedNaiveBayes,
    NeuralClassifier,
    NeuralRegressor,
)


def load(path: str | os.PathLike[str], encoder: Any = None) -> Estimator:
    """Open a model that `save` or `priory train` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path-like
    encoder : str, path-like or object, optional
        The model's encoder, where it is not on this machine under the name that the model gives.
        Only an encoder that is named here is downloaded, and any but the model's own is refused.

    Returns
    -------
    estimator
        Fitted, and of the class that was saved.
    """
    model = storage.load(path, encoder)
    try:
        if model.tagging is not None:
            return MultiLabelClassifier.of(model)
        estimator = {each._kind: each for each in _ESTIMATORS}[model.kind].of(model)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not a valid priory model: bad options ({error})") from None
    if encoder is not None and isinstance(estimator, Classifier) and storage.encoders_of(model):
        estimator.encoder = encoder  # for the next fit
    return estimator
