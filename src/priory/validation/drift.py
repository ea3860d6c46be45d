"""How much worse a model gets on later rows: fit the earlier half, and test on the later."""

import numpy as np

from priory.data.labels import Classes
from priory.data.source import MemorySource, Sample
from priory.kernels.arrays import Floats
from priory.kernels.softmax import softmax
from priory.validation.cross_validation import Drift, HeldOut, Judge
from priory.validation.structure import Structure

_ROWS = 3_000  # of each half; the check measures a loss, which fewer rows show as well
_FEWEST = 10
_BLOCKS = 8  # of the later half, whose differences show how much one period is like the next
_FARTHEST = 0.4  # of the later half's span: a trend is not followed further
_SHARPNESS = np.linspace(0.1, 1, 19)


def forward_check(
    sample: Sample, classes: Classes, found: Structure, judge: Judge, tempered: bool = True
) -> Drift | None:
    """None where either half has too few rows. Only a `tempered` model can change its sharpness."""
    times, labeled = found.times, sample.labels.labeled
    assert times is not None
    cut = np.quantile(times, 0.5, method="lower")
    cut = cut if cut < times.max() else times[times < cut].max()
    early, late = (np.flatnonzero(half) for half in (times <= cut, times > cut))
    if min(len(early), len(late)) < _FEWEST:
        return None
    early, late = (rows[:: len(rows) // _ROWS + 1] for rows in (early, late))
    source = MemorySource(*sample.take(labeled[early]), classes)
    model, same_period = judge(source, found.among(early))
    table, labels = sample.take(labeled[late])
    logs = model.predict_log_proba(table).clip(-50)

    ahead = (times[late] - cut) / (times.max() - cut)  # from 0 to 1
    horizon = 0.5 if found.horizon is None else min(found.horizon / (times.max() - cut), 3)
    near = np.exp(-0.5 * ((ahead - min(horizon, 1)) / 0.3) ** 2) * labels.weight
    near /= near.sum()
    right = 1.0 * (logs.argmax(axis=1) == labels.index)
    blocks = np.searchsorted(np.sort(ahead), ahead) * _BLOCKS // len(ahead)
    change, error = _trend(ahead, right, blocks, horizon - near @ ahead)

    factors = _SHARPNESS if tempered else np.ones(1)
    prior = np.log(source.labels.class_weights() + 1)
    tried = [prior + factor * (logs - prior) for factor in factors]
    for scores in tried:
        softmax(scores)
    each = np.arange(len(late))
    best = int(np.argmax([near @ np.log(p[each, labels.index] + 1e-4) for p in tried]))
    # Past the rows at hand, confidence falls as far as the accuracy is expected to.
    sure = np.array([near @ probabilities.max(axis=1) for probabilities in tried])
    best = int(np.abs(sure - sure[best] - change).argmin())
    kept = np.flatnonzero(near > 0.3 * near.max())
    later = HeldOut(late[kept], labels[kept], tried[best][kept], blocks[kept])
    loss = max(same_period.accuracy - float(near @ right) - change, 0.0)
    return Drift(loss, error, float(factors[best]), later)


def _trend(ahead: Floats, right: Floats, blocks: np.ndarray, step: float) -> tuple[float, float]:
    """How accuracy changes over a further step, if it clearly falls, and the standard error."""
    sizes = np.bincount(blocks)
    when, accuracy = (
        np.bincount(blocks, each)[sizes > 0] / sizes[sizes > 0] for each in (ahead, right)
    )
    if len(when) < 4:
        return 0.0, float(np.hypot(right.std() / len(right) ** 0.5, 0.03 + 0.05 * max(step, 0)))
    when -= when.mean()
    slope = when @ accuracy / (when @ when)
    noise = np.sqrt(np.sum((accuracy - accuracy.mean() - slope * when) ** 2) / (len(when) - 2))
    unsure = noise / np.sqrt(when @ when)
    change = float(slope * min(step, _FARTHEST)) if slope < -2 * unsure and step > 0 else 0.0
    return change, float(np.sqrt(noise**2 / 2 + (unsure * step) ** 2 + (change / 2) ** 2))
