"""A run's predictions, scored again on parts of the rows. Nothing is fitted again."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import in_memory
from fasttree._types import Rows
from fasttree.harness.execution.trial import Outcome
from fasttree.harness.results.run import Run
from fasttree.harness.wording import BASELINE
from fasttree.metrics.formulas import Answers
from fasttree.schema.containers import read_vector
from fasttree.schema.ordinals import as_ordinal
from fasttree.schema.vectors import as_moments
from fasttree.splits.split import Split, rows_by_code

MAX_VALUES = 10_000


def runs_by_value(run: Run, name: str, values: Any) -> Iterator[tuple[Any, Run]]:
    """For each value, the algorithm and Zero Rule on the tested rows that have it."""
    for scorer in run.scorers.values():
        run.require_predictions(name, scorer)
    stricter = dict(runs_by_value(run.stricter, name, values)) if run.stricter else {}
    levels, codes = _encode(values, len(run.target.values))
    tests = [in_memory(split.test, "by") for split in run.plan.splits]
    positions = [rows_by_code(codes[test], len(levels)) for test in tests]
    answers = {
        each: [own.in_memory("by") for own in run.answers_by_split(each)]
        for each in dict.fromkeys([name, BASELINE])
    }
    sizes = np.bincount(codes, minlength=len(levels))
    for code, level in enumerate(levels):
        own = [each[code] for each in positions]
        if not any(map(len, own)):
            continue
        splits = [
            Split(test[at], split.train)
            for split, test, at in zip(run.plan.splits, tests, own, strict=True)
        ]
        outcomes = {
            each: [
                _rescored(run, outcome, whole.take(at), at)
                for outcome, whole, at in zip(run.outcomes[each], answers[each], own, strict=True)
            ]
            for each in answers
        }
        plan, n_rows = replace(run.plan, splits=splits), int(sizes[code])
        part = Run(run.target, plan, run.scorers, outcomes, n_rows, coverage=run.coverage)
        part.stricter = stricter.get(level)
        yield level, part


def _encode(values: Any, n_rows: int) -> tuple[list[Any], NDArray[Any]]:
    """The distinct values in order, then None for the missing ones, and each row's index."""
    values = values.compute() if hasattr(values, "compute") else values
    vector = read_vector(in_memory(values, "by"), "values", as_levels=True)
    if len(vector.cells) != n_rows:
        raise ValueError(
            f"by needs a value for each of the {n_rows:,} rows, not {len(vector.cells):,}"
        )
    if vector.kind == "date":
        distinct, codes = np.unique(vector.cells, return_inverse=True)
        levels = as_moments(distinct).tolist()
    else:
        vector = vector.as_categorical()
        known = (as_ordinal(vector, "values") if vector.orders else vector.sorted()).levels
        levels, codes = [*known, None], vector.codes_among(known).astype(np.intp)
        codes[codes < 0] = len(known)
    if len(levels) > MAX_VALUES + 1:
        raise ValueError(
            f"by takes up to {MAX_VALUES:,} distinct values, and these are more; put them in ranges"
        )
    return levels, codes


def _rescored(run: Run, outcome: Outcome, answers: Answers, at: Rows) -> Outcome:
    return replace(
        outcome,
        predicted=answers.predicted,
        probabilities=answers.probabilities,
        scores=[scorer.or_nan(answers) for scorer in run.scorers.values()],
        importances=None,
        subtree=None,
        ends=None if outcome.ends is None else outcome.ends[at],
    )
