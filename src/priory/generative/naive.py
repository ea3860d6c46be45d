"""Naive Bayes: a likelihood for each column."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from priory.data.labels import Labels
from priory.data.options import non_negative, whole
from priory.data.schema import Holds, Kind, Schema
from priory.data.source import MemorySource, Source
from priory.data.table import Table
from priory.errors import InputError
from priory.features.categorical.levels import Levels, column_ranges
from priory.features.numeric.values import Amounts, Measurements, Presence, entries
from priory.generative.semi_supervised import fit_generative
from priory.kernels.arrays import Bytes, Flags, Ints
from priory.likelihoods.bernoulli import Bernoulli
from priory.likelihoods.binned import binned
from priory.likelihoods.categorical import Categorical
from priory.likelihoods.complement import Complement
from priory.likelihoods.gaussian import Gaussian
from priory.likelihoods.multinomial import Multinomial
from priory.likelihoods.poisson import Poisson
from priory.likelihoods.summary import AnyFactor
from priory.model.model import Model

_OF_TEXT = ("text", "ngram", "word-ngram")
LIKELIHOODS = (
    *("auto", "gaussian", "categorical", "bernoulli", "multinomial"),
    *("complement", "poisson", "binned", *_OF_TEXT),
)
_CODE = {name: code for code, name in enumerate(LIKELIHOODS)}
_UNUSED = len(LIKELIHOODS)
_FIRST_LOOK = 2_000  # rows


def fit_naive(
    source: Source,
    *,
    likelihood: str | Mapping[Any, str] = "auto",
    alpha: float = 1.0,
    n_bins: int | None = None,
    **em_options: Any,
) -> Model:
    alpha, n_bins = non_negative("alpha", alpha), n_bins and whole("n_bins", n_bins, 1)
    choose = partial(_factors, _requested(source.schema, likelihood), alpha, n_bins)
    return fit_generative(source, choose, **em_options)


def _requested(schema: Schema, likelihood: str | Mapping[Any, str]) -> Bytes:
    def code(name: object) -> int:
        if not isinstance(name, str) or name not in _CODE:
            raise InputError(
                f"likelihood {name!r} is unknown; choose from {', '.join(LIKELIHOODS)}"
            )
        return _CODE[name]

    by_column = likelihood if isinstance(likelihood, Mapping) else {}
    codes = np.full(len(schema), code("auto" if likelihood is by_column else likelihood), np.uint8)
    if likelihood not in _OF_TEXT or not schema.strings.all():
        codes[schema.kinds == Kind.IGNORE] = _UNUSED
    for column, name in by_column.items():
        codes[schema.position(column)] = code(name)
    return codes


def _factors(requested: Bytes, alpha: float, n_bins: int | None, source: Source) -> list[AnyFactor]:
    codes = requested.copy()
    if (automatic := np.flatnonzero(codes == _CODE["auto"])).size:
        codes[automatic] = _automatic(source, automatic)
    factors: list[AnyFactor] = []
    for code in np.flatnonzero(np.bincount(codes, minlength=_UNUSED)[:_UNUSED]):
        factors += _of_likelihood(
            LIKELIHOODS[code], np.flatnonzero(codes == code), alpha, n_bins, source
        )
    return factors


def _of_likelihood(
    name: str, columns: Ints, alpha: float, n_bins: int | None, source: Source
) -> list[AnyFactor]:
    wants_strings, strings = name in _OF_TEXT, source.schema.strings[columns]
    if name != "categorical" and (unfit := columns[strings != wants_strings]).size:
        raise InputError(
            f"the {name} likelihood needs {'strings' if wants_strings else 'numbers'}, which "
            f"column {source.schema.name(unfit[0])!r} does not hold"
        )
    match name:
        case "gaussian":
            return [Gaussian(Measurements(columns), alpha)]
        case "categorical":
            source.check_filling(len(columns))
            levels = Levels.empty(columns)
            if not isinstance(source, MemorySource):  # batches spell levels as the sample does
                levels = levels.survey(source.sample().table)
            return [Categorical(levels, alpha)]
        case "bernoulli":
            return [Bernoulli(Presence(columns), alpha)]
        case "multinomial":
            return [Multinomial(Amounts(columns), alpha)]
        case "complement":
            return [Complement(Amounts(columns), alpha)]
        case "poisson":
            return [Poisson(Amounts(columns), alpha)]
        case "binned":
            return [binned(source.filled_sample(len(columns)), columns, alpha, n_bins)]
        case "text":
            from priory.likelihoods.bag_of_words import text

            return [text(column, alpha) for column in columns.tolist()]
    from priory.likelihoods.ngram import ngram

    return [ngram(column, alpha, by_word=name == "word-ngram") for column in columns.tolist()]


def _automatic(source: Source, columns: Ints) -> Bytes:
    """By type, and as little as possible by looks, so that shards agree and can be merged."""
    kinds, holds = source.schema.kinds[columns], source.schema.holds[columns]
    codes = np.full(len(columns), _CODE["gaussian"], np.uint8)
    codes[kinds == Kind.CATEGORY], codes[kinds == Kind.TEXT] = _CODE["categorical"], _CODE["text"]
    codes[(holds == Holds.BOOLEANS) & (kinds != Kind.TEXT)] = _CODE["bernoulli"]
    numbers = np.flatnonzero((codes == _CODE["gaussian"]) & (holds <= Holds.INTEGERS))
    if not source.schema.sparse:
        codes[numbers[_are_binary(source, columns[numbers])]] = _CODE["bernoulli"]
    elif len(numbers) and not _has_negative(source, columns[numbers]):
        codes[numbers] = _CODE["multinomial"]
    return codes


def _are_binary(source: Source, columns: Ints) -> Flags:
    """Which columns hold both 0 and 1 and nothing else. Most are ruled out at first sight."""
    binary = np.zeros(len(columns), bool)
    left = np.arange(len(columns))
    for limit, n_rows in ((_FIRST_LOOK, 4), (_FIRST_LOOK, source.n_rows), (None, source.n_rows)):
        if len(left):
            table = source.sample(limit).table.slice(0, n_rows)
            low, high, is_whole = column_ranges(table, columns[left])
            binary[left] = is_whole & (low == 0) & (high == 1)
            left = left[is_whole & (low >= 0) & (high <= 1)]
    return binary


def _has_negative(source: Source, columns: Ints) -> bool:
    return bool(source.reduce(partial(_batch_has_negative, columns), operator.or_))


def _batch_has_negative(columns: Ints, table: Table, labels: Labels) -> bool:
    return bool((entries(table.values(columns)) < 0).any())
