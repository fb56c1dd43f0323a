"""Typed columns in the forms that other libraries take. Each is learnt from training rows alone."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.schema.features import Features, conform
from fasttree.tree.levels import codes_in

_MAX_LEVELS = 255  # one-hot columns for one column of text; the rarer levels get none
_MAX_CELLS = 2**26  # of all one-hot columns, which are dense: a long table gets fewer of them
_MIN_LEVELS = 16
_NOT_IN_NAMES = re.compile(r'[\[\]{}<>":,\s]')  # LightGBM and XGBoost refuse these


class Encoding:
    """Converts any table that has the columns of `train`; this class, to our own typed columns."""

    def __init__(self, train: Features) -> None:
        self.columns, self._named = train.columns, train.named

    def __call__(self, X: Any) -> Any:
        return self._convert(conform(X, self.columns, self._named))

    def _convert(self, features: Features) -> Any:
        return features


class Numbered(Encoding):
    """A float matrix, in which a level is its index."""

    def _convert(self, features: Features) -> Floats:
        return np.asarray(features, float)


class AsWritten(Encoding):
    """A pandas frame of the cells, for a pipeline that encodes them itself."""

    def _convert(self, features: Features) -> Any:
        import pandas

        return pandas.DataFrame(np.asarray(features), columns=self.columns.names).infer_objects()


class Categories(Encoding):
    """A pandas frame with a column of categories for each categorical one, and ordinals as ranks.

    Levels beyond the `max_levels` most frequent, and unseen ones, are missing. With `fills`,
    missing is a category like the others.
    """

    def __init__(self, train: Features, max_levels: int | None, fills: bool) -> None:
        super().__init__(train)
        self._fills = fills
        self._kept = {
            index: _most_frequent(codes[codes >= 0], max_levels)
            for index in train.columns.levels
            for codes in [_codes(train, index)]
        }

    def _convert(self, features: Features) -> Any:
        import pandas

        columns = []
        for index, column in enumerate(self.columns):
            if index in self._kept:
                kept = self._kept[index]
                codes = _places(_codes(features, index), kept, len(column.levels)) + self._fills
                columns.append(pandas.Categorical.from_codes(codes, range(len(kept) + 1)))
            else:
                # The boosters' 32-bit floats hold days better than microseconds.
                columns.append(features.column(index) / (86_400e6 if column.kind == "date" else 1))
        frame = pandas.DataFrame(dict(enumerate(columns)))
        return frame.set_axis(self._names(), axis=1)

    def _names(self) -> list[str]:
        """Their own where they can be, since an estimator's settings may name columns."""
        names = [_NOT_IN_NAMES.sub("_", str(name)) for name in self.columns.names]
        are_distinct = len(set(names)) == len(names)
        return names if are_distinct else [f"{name}_{at}" for at, name in enumerate(names)]


class OneHot(Encoding):
    """A float matrix with a column for each category, missing being one, and ordinals as ranks.

    With `fills`, a missing number becomes the median, and a further column marks it. Each column
    keeps its place, that of text for its last level, and the further ones follow them all.
    """

    def __init__(self, train: Features, fills: bool) -> None:
        super().__init__(train)
        n_cells = train.n_rows * max(1, len(train.columns.levels))
        max_levels = min(max(_MAX_CELLS // n_cells, _MIN_LEVELS), _MAX_LEVELS)
        self._kept: dict[int, NDArray[np.intp]] = {}
        self._medians: dict[int, float] = {}
        self._marked: list[int] = []
        self._scales: dict[int, tuple[float, float]] = {}
        for index, column in enumerate(train.columns):
            if index in train.columns.levels:
                self._kept[index] = _most_frequent(_codes(train, index), max_levels)
                continue
            cells = train.column(index)
            known = cells[np.isfinite(cells)] if np.isfinite(cells).any() else np.zeros(1)
            if fills:
                self._medians[index] = float(np.median(known))
                self._marked += [index] if np.isnan(cells).any() else []
            if column.kind == "date":  # as microseconds it would drown every other column
                self._scales[index] = known.min(), known.std() or 86_400e6

    def _convert(self, features: Features) -> Floats:
        n_further = len(self._marked) + sum(max(len(kept) - 1, 0) for kept in self._kept.values())
        end = len(self.columns)
        matrix = np.zeros((features.n_rows, end + n_further))
        for index, column in enumerate(self.columns):
            if index in self._kept:
                kept = self._kept[index]
                further = np.arange(end, end + len(kept) - 1)
                places = _places(_codes(features, index), kept, len(column.levels))
                rows = np.flatnonzero(places >= 0)
                matrix[rows, np.append(further, index)[places[rows]]] = 1
                end += len(further)
                continue
            cells = features.column(index)
            if index in self._marked:
                matrix[:, end] = np.isnan(cells)
                end += 1
            cells[np.isnan(cells)] = self._medians.get(index, np.nan)
            origin, unit = self._scales.get(index, (0, 1))
            matrix[:, index] = (cells - origin) / unit
        return matrix


def _codes(features: Features, index: int) -> NDArray[np.intp]:
    return codes_in(features.column(index))


def _most_frequent(codes: NDArray[np.intp], limit: int | None) -> NDArray[np.intp]:
    """The codes that occur, in order. Of too many, those that occur once go in any case."""
    distinct, counts = np.unique(codes, return_counts=True)
    if limit is None or len(distinct) <= limit:
        return distinct
    top = np.argsort(-counts, kind="stable")[:limit]
    return np.sort(distinct[top[counts[top] > 1]])


def _places(codes: NDArray[np.intp], kept: NDArray[np.intp], n_levels: int) -> NDArray[np.intp]:
    """Each code's index in `kept`, or -1."""
    places = np.full(n_levels + 1, -1)  # the last is that of -1, missing
    places[kept] = np.arange(len(kept))
    return places[codes]
