"""Which labeled rows belong together, under either link."""

from dataclasses import replace
from typing import Any

import numpy as np

from priory.data.source import Sample
from priory.data.tag_labels import TagLabels
from priory.validation.structure import Structure


def structure_of(sample: Sample, group: Any = None, time: Any = None) -> Structure:
    """A row with tags only copies one that has all the same tags."""
    found, labels = Structure.of(sample, group, time), sample.labels
    if not isinstance(labels, TagLabels):
        return found
    keys = labels.keys()[labels.labeled]
    agrees = keys == keys[found.sources]
    return replace(found, sources=np.where(agrees, found.sources, np.arange(len(keys))))
