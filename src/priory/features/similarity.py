"""How alike rows are, from 0 to 1. No label is used."""

from typing import Any, NamedTuple

import numpy as np

from priory.data.schema import Kind
from priory.data.sparse import Sparse
from priory.data.table import Table
from priory.features.binned_table import Features
from priory.features.numeric.scaled import Scaled
from priory.features.text.tfidf import TextTerms
from priory.features.vectors.encoders import Reference
from priory.features.vectors.geometry import Space, directions
from priory.features.vectors.views import vector_views
from priory.kernels.arrays import Floats, Singles
from priory.kernels.neighbors import squared_distances

_MOST_COLUMNS = 200  # more numbers than this are compared as the terms of texts are
_NARROWNESS = 1.7  # similarity falls by this many nats over the mean squared distance
_CROWD = 20  # the distance to this many rows sets the scale around a row
_NEIGHBORS, _STEPS = 10, 3
_COMMON_SHARE = 0.02  # a term in more of the rows is faster to multiply as a dense column
_COLUMNS_AT_A_TIME = 2_048
_MOST_RICHNESS = 3


class Similarity(NamedTuple):
    matrix: Singles  # (rows, rows)
    richness: Floats  # how many terms each row has, against a typical one; 1 without terms
    by_distance: float  # the share of the matrix that comes from columns, and not from terms


def similarity_of(table: Table, n_rows: int, encoder: Reference | None = None) -> Similarity:
    """Among the first rows. The others help to show which texts belong together."""
    schema, bags = table.schema, []
    columns, numbers = (
        schema.of_kind(Kind.NUMBER, Kind.CATEGORY, Kind.DATE),
        schema.of_kind(Kind.NUMBER),
    )
    if len(numbers) > _MOST_COLUMNS:
        bags.append(table.read(Scaled.of(table, numbers)).amounts)
        columns = np.setdiff1d(columns, numbers)
    bags += [table.read(TextTerms.of(table, j, 1)).amounts for j in schema.of_kind(Kind.TEXT)]
    for view in vector_views(table, encoder):
        space = Space.of(vectors := table.read(view).main)
        bags.append(space.near(directions(vectors, space.center)))
    parts = [_by_walks(_cosines(bag), n_rows) for bag in bags]
    if len(columns):
        features = table.slice(0, n_rows).read(Features.of(table, columns[:_MOST_COLUMNS], 32))
        parts.append(_by_distance(features))
    matrix = sum(parts, np.zeros((n_rows, n_rows), np.float32)) / np.float32(max(len(parts), 1))
    sizes = sum((np.diff(b.starts) for b in bags if isinstance(b, Sparse)), np.ones(table.n_rows))
    richness = np.minimum(sizes[:n_rows] / np.median(sizes), _MOST_RICHNESS)
    return Similarity(matrix, richness, 1 - len(bags) / max(len(parts), 1))


def relative_distances(points: Singles) -> Singles:
    """Squared, between all points, in units of their mean."""
    points = points - points.mean(axis=0)
    distances = squared_distances(points, points)
    distances /= 2 * np.vecdot(points, points).mean() + np.float32(1e-9)
    return distances


def _by_distance(points: Singles) -> Singles:
    """A Gaussian kernel that is narrower where rows crowd (Zelnik-Manor and Perona, 2004)."""
    distances, crowd = relative_distances(points), min(_CROWD, len(points) - 1)
    scale = np.sqrt(np.partition(distances, crowd, axis=1)[:, crowd] + np.float32(0.02))
    distances /= scale
    distances /= scale[:, None]
    distances *= -_NARROWNESS / (distances.mean() + np.float32(1e-9))
    return np.exp(distances, out=distances)


def _cosines(amounts: Any) -> Singles:
    """Between all rows, after the mean row is taken out."""
    if isinstance(amounts, Sparse):
        matrix = amounts.to_scipy().astype(np.float32).tocsc()
        is_common = np.diff(matrix.indptr) > _COMMON_SHARE * len(amounts)
        rare, common = matrix[:, ~is_common].tocsr(), matrix[:, is_common]
        products = (rare @ rare.T).toarray()
        for start in range(0, common.shape[1], _COLUMNS_AT_A_TIME):
            dense = common[:, start : start + _COLUMNS_AT_A_TIME].toarray()
            products += dense @ dense.T
    else:
        dense = amounts.astype(np.float32)
        products = dense @ dense.T
    means = products.mean(axis=0)
    products -= means
    products -= means[:, None] - means.mean()
    return _normalized(products)


def _by_walks(cosines: Singles, n_rows: int) -> Singles:
    """How far short random walks over nearest neighbors end alike (Coifman and Lafon, 2006).

    Two short texts on one topic may share no word, but they share neighbors.
    """
    from scipy.sparse import csr_array

    size = len(cosines)
    k = min(_NEIGHBORS + 1, size)
    nearest = np.argpartition(cosines, -k, axis=1)[:, -k:].ravel()
    links = csr_array(
        (np.ones(size * k, np.float32), nearest, np.arange(size + 1) * k), (size, size)
    )
    links = links + links.T
    step = csr_array(links / links.sum(axis=1)[:, None])
    ends = step[:n_rows].T.toarray(order="C")
    for walk in [step.T.tocsr()] * (_STEPS - 1) + [step] * _STEPS:
        ends = walk @ ends
    return _normalized(ends[:n_rows])


def _normalized(products: Singles) -> Singles:
    lengths = np.sqrt(np.abs(products.diagonal()) + np.float32(1e-9))
    products /= lengths
    products /= lengths[:, None]
    return products
