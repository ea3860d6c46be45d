"""The bytes that one round of EM sends between the machines of a cluster.

python benchmarks/cluster.py

They depend on the model's size alone, so no cluster is needed to count them.
"""

import pickle

import cloudpickle
import numpy as np
from doors import numbers, strings, texts
from timing import header, row

from priory import AugmentedNaiveBayes, NaiveBayes
from priory.data.source import MemorySource
from priory.workflow.recipe import Recipe


class Weighing(MemorySource):
    """Notes the size of the last job and of its result, as Dask would send them."""

    def reduce(self, work, add):
        job = cloudpickle.dumps(work)
        result = pickle.loads(job)(self.table.slice(0, self.n_rows), self.labels)
        self.sizes = len(job), len(pickle.dumps(result))
        return result


CASES = [
    ("Naive, 40 numbers", NaiveBayes, lambda rng, y: numbers(rng, y, 40), 5),
    ("Tree, 12 columns of 9 levels", AugmentedNaiveBayes, strings, 5),
    ("Naive, a column of text", NaiveBayes, lambda rng, y: texts(rng, y, 60, 150_000), 20),
]

if __name__ == "__main__":
    header(
        "Model", "Columns, table cells or words", "Classes", "To each worker", "From each partition"
    )
    for name, estimator, make, n_classes in CASES:
        rng = np.random.default_rng(0)
        y = rng.integers(n_classes, size=50_000)
        source = Weighing.of(make(rng, y), np.where(np.arange(len(y)) < 5_000, y, np.nan))
        source = Weighing(source.table, source.labels, source.classes)
        model = Recipe(estimator._kind, {"unlabeled_weight": 1, "max_iter": 1})(source)
        n_keys = sum(factor.n_keys for factor in model.summary.factors)
        row(name, f"{n_keys:,}", n_classes, *(f"{size / 1e3:,.0f} kB" for size in source.sizes))
