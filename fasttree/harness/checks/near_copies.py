"""Finds many tight clusters of rows, as the visits of patients form once their id is dropped.

Among rows that spread smoothly, the pairs within a distance grow at least in proportion to it.
Just beyond the width of tight clusters, they hardly grow.
"""

import numpy as np

from fasttree._arrays import in_memory, sample_rows
from fasttree._types import Codes, Floats, Rows
from fasttree.harness.checks.similarity import components, standard_ranks
from fasttree.partitioned.cells import TypedColumns, cells_of, tied_by
from fasttree.schema.target import Target

_N_SAMPLED = 1000
_MAX_COLUMNS = 12
_MIN_VALUES = 30  # of a column that counts as a measurement
_MIN_PAIRS = 30
_MAX_GROWTH = 1.35  # of the pairs, where the distance grows by 1.41
_MIN_CLUSTERS, _MIN_CLUSTERS_A_CLASS = 10, 3  # fewer may be the very thing to learn
_MIN_ALIKE = 0.25  # the correlation of the target within a cluster
_N_LINKS = 8  # to its nearest rows, which join a row to its cluster
_RADII = 2.0 ** np.arange(-14, 0, 0.25)  # in a cube of side 1; two steps make 1.41


def near_copy_groups(features: TypedColumns, target: Target, rows: Rows) -> Codes | None:
    """Each row's cluster, if these rows show such clusters."""
    rows = sample_rows(rows, _N_SAMPLED, np.random.default_rng(0))
    cells = cells_of(features, rows)
    distinct: dict[int, Floats] = {}
    for index, column in enumerate(features.columns):
        if column.kind == "numeric" and len(distinct) < _MAX_COLUMNS:
            values = np.unique(cells[index][np.isfinite(cells[index])])
            distinct |= {index: values} if len(values) >= _MIN_VALUES else {}
    if len(distinct) < 2:
        return None
    fewest = max(_MIN_CLUSTERS, _MIN_CLUSTERS_A_CLASS * len(target.labels))
    points = np.column_stack([_place(cells[i], values) for i, values in distinct.items()])
    lengths = np.square(points).sum(axis=1)
    squares = lengths + lengths[:, np.newaxis] - 2 * (points @ points.T)
    if (radius := _gap(squares, 1 / fewest)) is None:
        return None
    pairs = standard_ranks(target.values[rows])[np.argwhere(np.triu(squares < radius**2, 1))]
    if pairs.prod(axis=1).mean() < _MIN_ALIKE:
        return None

    from scipy.spatial import KDTree

    whole = (in_memory(features.column(index), tied_by("near copies")) for index in distinct)
    points = np.stack(list(map(_place, whole, distinct.values())), 1)
    # Copies would use up a row's links, and take the k-d tree a time that grows as their square.
    as_bytes = np.ascontiguousarray(points).view(f"V{points[0].nbytes}").ravel()
    kept, point_of_row = np.unique(as_bytes, return_index=True, return_inverse=True)[1:]
    points = points[kept]
    nearest = KDTree(points).query(points, _N_LINKS, distance_upper_bound=radius)[1]
    first, link = np.nonzero(nearest < len(points))
    groups = components(first, nearest[first, link], len(points))[point_of_row]
    sizes = np.bincount(groups)
    is_typical = 2 * sizes[sizes > 1].sum() > len(groups) and sizes.max() < 2 * len(groups) / fewest
    return groups if is_typical else None


def _place(cells: Floats, values: Floats) -> Floats:
    """Each cell's place among the sorted values, from 0 to 1. A missing one is in the middle."""
    return np.nan_to_num(np.interp(cells, values, np.linspace(0, 1, len(values))), nan=0.5)


def _gap(squares: Floats, max_share: float) -> float | None:
    """From squared distances, that beyond which fewest further pairs lie, if the gap is clear."""
    limit = 0.4 * squares.mean()
    close = np.sort(squares[(squares > _RADII[0] ** 2) & (squares < limit)])
    n_pairs = close.searchsorted(_RADII**2) / 2
    inside, wider = n_pairs[:-2], n_pairs[2:]
    is_judged = (inside >= _MIN_PAIRS) & (wider <= max_share * squares.size / 2)
    is_judged &= _RADII[2:] ** 2 < limit
    growth = np.where(is_judged, wider / inside.clip(1), np.inf)
    return float(_RADII[growth.argmin() + 1]) if growth.min() < _MAX_GROWTH else None
