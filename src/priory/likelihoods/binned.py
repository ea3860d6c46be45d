"""Numbers as categories: bins of about equal weight, which assume no shape of distribution."""

from priory.data.source import Sample
from priory.features.numeric.bins import Bins
from priory.kernels.arrays import Ints
from priory.likelihoods.categorical import Categorical


def choose_bins(sample: Sample, columns: Ints, n_bins: int | None, most: int) -> Bins:
    """Unless told otherwise, the cube root of the labeled weight, which balances the errors."""
    labels = sample.labels
    enough = min(max(round(labels.class_weights().sum() ** (1 / 3)), 4), most)
    return Bins.quantiles(sample.table, columns, labels.weight, n_bins or enough)


def binned(sample: Sample, columns: Ints, alpha: float, n_bins: int | None) -> Categorical:
    return Categorical(choose_bins(sample, columns, n_bins, most=32), alpha)
