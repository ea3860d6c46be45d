"""Summarize blocks, add the results: the same for threads, batches of a file and workers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from priory.data.blocks import BLOCK_CELLS, blocks_of
from priory.data.labels import Labels
from priory.data.source import Source
from priory.data.table import Table
from priory.features.views import Keyed
from priory.likelihoods.summary import AnyFactor, Summary, with_source
from priory.parallel import in_order, serial_blas


def count(source: Source, factors: Sequence[AnyFactor], *, survey: bool = False) -> Summary:
    """The statistics of every labeled row. With `survey`, over the levels and words they hold."""
    return source.reduce(partial(_count_batch, tuple(factors), survey), Summary.__add__)


def count_pooled(source: Source, factors: Sequence[AnyFactor]) -> Summary:
    """The statistics of every row, labeled or not, as one class, over the keys they hold."""
    return source.reduce(partial(_count_pooled_batch, tuple(factors)), Summary.__add__)


def _count_pooled_batch(factors: Sequence[AnyFactor], table: Table, labels: Labels) -> Summary:
    return _count_batch(factors, True, table, Labels(0 * labels.index, labels.weight, 1))


def _count_batch(
    factors: Sequence[AnyFactor], survey: bool, table: Table, labels: Labels
) -> Summary:
    class_rows = labels.class_rows()
    if class_rows.sum() < len(labels):
        rows = labels.labeled
        table, labels = table.take(rows), labels[rows]
    if survey:
        factors = [_surveyed(factor, table) for factor in factors]
    with serial_blas:
        statistics = tuple(_summarize(factor, table, labels) for factor in factors)
    summary = Summary(tuple(factors), statistics, labels.class_weights(), class_rows)
    return summary.pruned() if survey else summary


def _surveyed(factor: AnyFactor, table: Table) -> AnyFactor:
    view = factor.source
    return with_source(factor, view.survey(table)) if isinstance(view, Keyed) else factor


def _summarize(factor: AnyFactor, table: Table, labels: Labels) -> Any:
    def of_block(span: tuple[int, int]) -> Any:
        block = table.slice(*span)
        with block.naming_cells():
            return factor.summarize(block.read(factor.view), labels[slice(*span)])

    width, least = factor.view.width(table), 256
    if factor.reads_once:  # so no block has to stay in cache, and longer ones spare Python
        least = max(least, min(4 * BLOCK_CELLS // max(width, 1), table.n_rows // 2))
    spans = blocks_of(table.n_rows, width, factor.n_keys * labels.n_classes, least)
    return reduce(operator.add, in_order(of_block, spans or [(0, 0)]))
