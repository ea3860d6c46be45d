"""The experts of the default classifier. A new one takes one line here."""

from collections.abc import Sequence

import numpy as np

from priory.experts.base import Expert, OutOfFold, TrainingData
from priory.experts.boosting.expert import Boosting
from priory.experts.clusters import Clusters
from priory.experts.embeddings.expert import Embeddings
from priory.experts.kernel_logistic import KernelLogistic
from priory.experts.knn.expert import NearestNeighbors
from priory.experts.level_pairs import LevelPairs
from priory.experts.linear import Logistic, WideLogistic
from priory.experts.mlp.expert import MLP
from priory.experts.naive_bayes import SmoothedNaiveBayes
from priory.experts.names.expert import Names
from priory.experts.student_t.expert import StudentT
from priory.experts.tabular import SOME_LABELS
from priory.experts.target_encoding import TargetEncoding
from priory.experts.text.expert import Text
from priory.experts.text.with_columns import WithText
from priory.parallel import jobs, run_all

# The slowest start first. With many labels, the last are the first to be tried for dropping.
EXPERTS: tuple[Expert, ...] = (
    Boosting(),
    MLP(),
    SmoothedNaiveBayes(),
    Logistic(),
    StudentT(),
    KernelLogistic(),
    Clusters(),
    NearestNeighbors(),
    WideLogistic(),
    TargetEncoding(),
    LevelPairs(),
    Text(),
    WithText(Boosting(prior=0.15)),
    WithText(MLP(prior=0.1)),
    Embeddings(),
)
NAMES = Names()  # goes before them all, where the classes are named


def fit_experts(
    experts: Sequence[Expert], data: TrainingData, rng: np.random.Generator
) -> list[OutOfFold]:
    """The evidence of those that suit the data. Each draws from a stream of its own."""
    tasks = [
        task for task in zip(experts, rng.spawn(len(experts)), strict=True) if task[0].suits(data)
    ]
    # On few labels the experts mostly run Python, where a second thread only gets in the way.
    with jobs(1 if len(data.labels) < SOME_LABELS else None):
        fits = run_all(
            lambda task: task[0].fit(data, task[1]), [t for t in tasks if not t[0].threaded]
        )
    fits += [expert.fit(data, seed) for expert, seed in tasks if expert.threaded]
    return [fit for some in fits for fit in some]
