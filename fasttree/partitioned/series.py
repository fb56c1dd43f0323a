"""The target, the weights and the like, which are read beside the cells and may stay there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import looked_up
from fasttree.partitioned.array import PartitionedArray
from fasttree.partitioned.layout import Layout, Piece
from fasttree.partitioned.lazy import Call
from fasttree.partitioned.room import check_rows
from fasttree.schema.coding import recode
from fasttree.schema.containers import read_vector
from fasttree.schema.vectors import as_moments


class SeriesPart(NamedTuple):
    """What the driver learns of one partition's series. Text and the like are held as codes."""

    name: Any
    size: int
    dtype: np.dtype[Any]  # of the array
    categories: Any = None  # a pandas Index


def take_apart(values: Any) -> tuple[SeriesPart, NDArray[Any]]:
    import pandas as pd

    series, categories = pd.Series(values), None
    is_plain = isinstance(series.dtype, np.dtype) or not series.hasnans
    if series.dtype.kind in "biufm" and is_plain:
        array = series.to_numpy()
    elif series.dtype.kind == "M":
        array = as_moments(read_vector(series, "a date").cells)
    else:
        coded = series.astype("category").cat.remove_unused_categories().array
        array, categories = coded.codes, coded.categories
    return SeriesPart(series.name, len(array), array.dtype, categories), array


def on_workers(layout: Layout, parts: Sequence[SeriesPart], calls: Sequence[Call]) -> Any:
    """The series of all partitions; None if some hold numbers and others text, say."""
    import pandas as pd

    pieces = [Piece(i, part.size, calls[i]) for i, part in enumerate(parts)]
    arrays: list[Any] = [
        PartitionedArray(layout, [piece], np.empty(0, part.dtype))
        for piece, part in zip(pieces, parts, strict=True)
    ]
    kinds = {"O" if part.categories is not None else part.dtype.kind for part in parts}
    if len(kinds) > 1 and not kinds <= set("iuf"):
        return None
    if kinds != {"O"}:
        series: Any = np.concatenate(arrays)
    else:
        levels = pd.Index(pd.concat([part.categories.to_series() for part in parts]).unique())
        small = read_vector(pd.Series(pd.Categorical(levels, levels)), "y")
        narrow = np.min_scalar_type(-len(small.levels) - 1)
        codes = np.concatenate(
            [
                recode(array, small.cells[levels.get_indexer(part.categories)]).astype(narrow)
                for array, part in zip(arrays, parts, strict=True)
            ]
        )
        series = looked_up(np.array([*small.levels, None], object), codes)
        series.vector = replace(small, cells=codes)
    series.name = parts[0].name
    return series


def in_driver(
    layout: Layout, parts: Sequence[SeriesPart], calls: Sequence[Call], purpose: str
) -> Any:
    """The series of all partitions as pandas', with codes if each of them has codes."""
    import pandas as pd

    check_rows(layout.n_rows, purpose)
    arrays = layout.values([Piece(i, part.size, calls[i]) for i, part in enumerate(parts)])
    series = [
        pd.Series(array if part.categories is None else pd.Categorical.from_codes(array, part[3]))
        for array, part in zip(arrays, parts, strict=True)
    ]
    if all(part.categories is not None for part in parts):
        levels = pd.concat([part.categories.to_series() for part in parts]).unique()
        series = [each.cat.set_categories(levels) for each in series]
    else:
        series = [pd.Series(np.asarray(each)) for each in series]
    return pd.concat(series, ignore_index=True).rename(parts[0].name)
