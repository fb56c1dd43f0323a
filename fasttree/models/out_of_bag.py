"""Scores a forest's training rows, each by the trees that did not draw it."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import in_memory, scattered
from fasttree._types import Floats, Rows
from fasttree.metrics.formulas import Answers
from fasttree.metrics.from_sklearn import arguments_of, takes_probabilities
from fasttree.metrics.registry import estimator_score
from fasttree.models.base import Prepared
from fasttree.models.fitted_members import FittedMembers
from fasttree.tree.ensemble import Ensemble
from fasttree.tree.tables import LocalTable


class Samples(Protocol):
    def counts(self, index: int, seed: int) -> Floats:
        """How often the tree with this index and seed takes each row of the table."""


def out_of_bag_means(
    members: FittedMembers,
    prepared: Prepared,
    rows: Rows | None,
    samples: Samples,
    n_threads: int,
) -> Floats:
    """For each row of the table, the mean of the trees that did not draw it.

    It is NaN if all did, and for a row that is not among `rows`.
    """
    is_given = rows is None or scattered(True, rows, prepared.target.values)
    seeds, table = members.seeds.tolist(), prepared.table

    def is_left_out(index: int) -> NDArray[np.bool_]:
        return is_given & (samples.counts(index, seeds[index]) == 0)

    if isinstance(table, LocalTable):
        return members.ensemble.means_of_some(table.features.blocks, is_left_out, n_threads)
    marks = map(is_left_out, range(len(seeds)))
    means = table.map(partial(_means_of_marked, members.ensemble), None, *marks)
    return in_memory(means, "oob_score")


def _means_of_marked(ensemble: Ensemble, table: LocalTable, _: None, *marks: Any) -> Floats:
    return ensemble.means_of_some(table.features.blocks, marks.__getitem__, 1)


def out_of_bag_score(
    metric: bool | Callable[..., float],
    means: Floats,
    decide: Callable[[Floats], NDArray[np.generic]],
    prepared: Prepared,
    rows: Rows | None,
) -> float:
    """Weighted by `sample_weight`, as `score` is. `decide` turns means into predictions."""
    rows = np.arange(len(means), dtype=np.int32) if rows is None else np.asarray(rows)
    target = prepared.target
    if target.weights is not None:
        rows = rows[target.weights[rows] > 0]
    scored = rows[~np.isnan(means[rows, 0])]
    if len(scored) < len(rows):
        warnings.warn(
            f"{len(rows) - len(scored):,} of {len(rows):,} rows were in every tree's sample, "
            "so oob_score_ leaves them out; use more trees",
            stacklevel=6,
        )
    if not len(scored):
        return math.nan
    answers = Answers.about(target, scored, decide(means[scored]), means[scored])
    if not callable(metric):
        return estimator_score(answers)
    defaults = arguments_of(metric)
    answers = answers if "sample_weight" in defaults else replace(answers, weights=None)
    column = int(target.labels[0] != defaults.get("pos_label")) if target.n_classes == 2 else None
    return answers.pass_to(metric, not target.is_regression and takes_probabilities(metric), column)
