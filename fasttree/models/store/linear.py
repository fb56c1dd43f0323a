"""The saved form of trees' weighted sums, formulas and slopes, and their checks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.models.store.fields import State, read_array
from fasttree.schema.columns import Columns
from fasttree.tree.flat import Tree
from fasttree.tree.linear import NO_LEVEL, Formulas, Slopes, Terms, is_summable

_TERM_TYPES = {"feature": np.int32, "level": np.int32, "weight": np.float64, "share": np.float32}
_OF_TERMS, _OF_NODES = Formulas._fields[1:3], Formulas._fields[3:]
_OF_SLOPES = "slope_weight", "slope_centre", "slope_low", "slope_high"
_MAX_PART = 1e290  # of a slope or a formula's term, so that a prediction's parts have a finite sum


def linear_state(trees: Sequence[Tree]) -> dict[str, NDArray[Any]]:
    """Flat arrays that hold one tree after another; none for ordinary trees."""
    each = [_arrays_of(tree) for tree in trees]
    return {name: np.concatenate([own[name] for own in each]) for name in each[0]}


def _arrays_of(tree: Tree) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {} if tree.fills is None else {"fills": tree.fills}
    for prefix, terms in ("sum", tree.sums), ("formula", tree.formulas and tree.formulas.terms):
        if terms:
            arrays[f"{prefix}_n_terms"] = np.diff(terms.offsets)
            arrays |= {f"{prefix}_{name}": getattr(terms, name) for name in _TERM_TYPES}
            arrays[f"{prefix}_level"] = terms.level + 1  # unsigned numbers pack smaller
    if tree.formulas:
        arrays |= {
            f"formula_{name}": getattr(tree.formulas, name) for name in _OF_TERMS + _OF_NODES
        }
    if tree.slopes:
        by_split = tree.slopes.by_split
        has_slope = arrays["has_slope"] = by_split[:, 0] != 0
        arrays |= dict(zip(_OF_SLOPES, by_split[has_slope].T, strict=True))
        arrays["slope_range"] = np.array(tree.slopes[1:])
    return arrays


def read_linear(state: State, node_counts: Sequence[int], columns: Columns) -> list[dict[str, Any]]:
    """Each tree's `fills`, `sums`, `formulas` and `slopes`, checked against the columns."""
    if "fills" not in state:
        return [{} for _ in node_counts]
    fills = read_array(state, "fills", float, len(node_counts) * len(columns))
    fills = fills.reshape(-1, len(columns))
    if (np.isfinite(fills) != [is_summable(column) for column in columns]).any():
        raise ValueError("fills does not suit the columns")
    trees: list[dict[str, Any]] = [{"fills": own} for own in fills]
    if "sum_n_terms" in state:
        for tree, terms in zip(trees, _read_terms(state, "sum", node_counts, columns), strict=True):
            tree["sums"] = terms
    if "formula_n_terms" in state:
        all_terms = _read_terms(state, "formula", node_counts, columns)
        term_counts = [len(terms.weight) for terms in all_terms]
        arrays = [
            _read_finite(state, f"formula_{name}", float, counts)
            for names, counts in ((_OF_TERMS, term_counts), (_OF_NODES, node_counts))
            for name in names
        ]
        for tree, *parts in zip(trees, all_terms, *arrays, strict=True):
            tree["formulas"] = Formulas(*parts)
            _check_formulas(tree["formulas"])
    if "has_slope" in state:
        for tree, slopes in zip(trees, _read_slopes(state, node_counts), strict=True):
            tree["slopes"] = slopes
    return trees


def _check_formulas(own: Formulas) -> None:
    with np.errstate(over="ignore"):
        is_bounded = abs(own.terms.weight) * np.maximum(-own.low, own.high) < _MAX_PART
    has_ranges = (is_bounded & (own.low <= own.high)).all() and (own.lowest <= own.highest).all()
    if not has_ranges or own.error.min() < 0:
        raise ValueError("a formula has an impossible range or error")


def _read_slopes(state: State, node_counts: Sequence[int]) -> list[Slopes]:
    marks = _read_finite(state, "has_slope", bool, [count // 2 for count in node_counts])
    counts = [int(own.sum()) for own in marks]
    fields = [_read_finite(state, name, float, counts) for name in _OF_SLOPES]
    ranges, found = _read_finite(state, "slope_range", float, [2] * len(marks)), []
    for has_slope, (lowest, highest), *own in zip(marks, ranges, *fields, strict=True):
        weight, centre, low, high = own
        with np.errstate(over="ignore", invalid="ignore"):
            is_bounded = abs(weight) * (high - low) < _MAX_PART
        if lowest > highest or not (is_bounded & (low <= centre) & (centre <= high)).all():
            raise ValueError("a slope has an impossible range")
        by_split = np.zeros((len(has_slope), len(_OF_SLOPES)))
        by_split[has_slope] = np.transpose(own)
        found.append(Slopes(by_split, float(lowest), float(highest)))
    return found


def _read_terms(
    state: State, prefix: str, node_counts: Sequence[int], columns: Columns
) -> list[Terms]:
    sizes = _read_finite(state, f"{prefix}_n_terms", np.uint8, node_counts)
    offsets = [np.append(0, own).cumsum(dtype=np.intp) for own in sizes]
    counts = [int(own[-1]) for own in offsets]
    arrays = [
        _read_finite(state, f"{prefix}_{name}", kind, counts) for name, kind in _TERM_TYPES.items()
    ]
    summable = np.array([is_summable(column) for column in columns])
    found = []
    for own, feature, level, weight, share in zip(offsets, *arrays, strict=True):
        if ((feature < 0) | (feature >= len(columns))).any():
            raise ValueError("a term names a column that does not exist")
        is_level = (level > 0) & (level <= columns.n_levels[feature])
        if not (np.where(level == 0, summable[feature], is_level) & (share >= 0)).all():
            raise ValueError("a term does not suit its column")
        found.append(Terms(own, feature, level + NO_LEVEL, weight, share))
    return found


def _read_finite(state: State, name: str, dtype: Any, counts: Sequence[int]) -> list[NDArray[Any]]:
    array = read_array(state, name, dtype, int(sum(counts)))
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds a number that is not finite")
    return np.split(array, np.cumsum(counts)[:-1])
