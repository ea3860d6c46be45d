"""Bayesian classifiers for tables and text, with few labels or many.

Names load on first use, so that the command line starts without scikit-learn or numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from priory import backprop as backprop
    from priory import information as information
    from priory import probability as probability
    from priory import textbook as textbook
    from priory.errors import InputError as InputError
    from priory.errors import LeakWarning as LeakWarning
    from priory.errors import ShiftWarning as ShiftWarning
    from priory.estimators.default import Classifier as Classifier
    from priory.estimators.generative import AugmentedNaiveBayes as AugmentedNaiveBayes
    from priory.estimators.generative import NaiveBayes as NaiveBayes
    from priory.estimators.loading import load as load
    from priory.estimators.multilabel import MultiLabelClassifier as MultiLabelClassifier
    from priory.estimators.neural import NeuralClassifier as NeuralClassifier
    from priory.estimators.neural import NeuralRegressor as NeuralRegressor
    from priory.estimators.splitting import LabeledKFold as LabeledKFold
    from priory.io.files import read as read

_HOMES = {
    "AugmentedNaiveBayes": "estimators.generative",
    "Classifier": "estimators.default",
    "InputError": "errors",
    "LabeledKFold": "estimators.splitting",
    "LeakWarning": "errors",
    "ShiftWarning": "errors",
    "MultiLabelClassifier": "estimators.multilabel",
    "NaiveBayes": "estimators.generative",
    "NeuralClassifier": "estimators.neural",
    "NeuralRegressor": "estimators.neural",
    "load": "estimators.loading",
    "read": "io.files",
}
_MODULES = ("backprop", "information", "probability", "textbook")

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"priory.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'priory' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"priory.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
