"""Brings the records of older model files up to date, so that only this module knows the past.

To change what models store, append a function to `MIGRATIONS`, which raises the format's version,
and keep models of the new version; docs/model-files.md shows how. A released migration is never
edited.
"""

from collections.abc import Callable

import numpy as np

from priory.model.storage.binding import records_in
from priory.model.storage.codec import Record


def to_version_2(record: Record) -> None:
    fields = record.fields
    if record.tag == "model":
        fields["assessment"] = fields["tagging"] = None
    if record.tag == "schema":
        fields["declared"] = np.zeros(len(fields["kinds"]), bool)
        fields["notations"] = {}  # strings are taken as they stand


# The first turns version 1 into 2, and so on. Each is called on every record of a file, parts
# before wholes, and changes it in place. It sees data that no check has passed yet.
MIGRATIONS: list[Callable[[Record], None]] = [to_version_2]


def format_version() -> int:
    return len(MIGRATIONS) + 1


def upgrade(root: Record, version: int) -> None:
    for migrate in MIGRATIONS[version - 1 :]:
        for record in records_in(root):
            migrate(record)
