"""Scores a forest's training rows, each by the trees that did not draw it."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.metrics.formulas import Answers
from fasttree.metrics.from_sklearn import arguments_of, takes_probabilities
from fasttree.metrics.registry import estimator_score
from fasttree.models.base import Prepared
from fasttree.models.fitted_members import FittedMembers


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
    is_given = rows is None or np.bincount(rows, minlength=len(prepared.target.values)) > 0

    def is_left_out(index: int) -> NDArray[np.bool_]:
        return is_given & (samples.counts(index, int(members.seeds[index])) == 0)

    return members.ensemble.means_of_some(prepared.table.features.blocks, is_left_out, n_threads)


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
