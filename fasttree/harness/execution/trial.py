"""One algorithm on one split: fitted, timed and scored, wherever it runs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._arrays import in_memory
from fasttree._types import Floats, Rows
from fasttree._wording import names_flags, naming_flags
from fasttree.harness.execution.learners import AlreadyFitted, Learner
from fasttree.harness.execution.predictors import FunctionPredictor, Predictor
from fasttree.harness.wording import BASELINE
from fasttree.metrics.formulas import Answers
from fasttree.metrics.scorer import Scorer
from fasttree.models.calibration import interval_levels, weighted_quantiles
from fasttree.schema.target import Target
from fasttree.splits.split import Split
from fasttree.tree.threads import checkpoint

_MIN_SHUFFLES = 5  # of each column, over all splits together
_MIN_DONORS, _DONATED_CELLS = 2000, 1 << 21


class AlgorithmError(ValueError, RuntimeError):
    """An algorithm or a metric failed on a split. Its own exception is the `__cause__`.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> def broken(X_train, y_train, X_test):
    ...     return 1 / 0
    >>> try:
    ...     ft.evaluate(broken, table.X, table.y)
    ... except ft.AlgorithmError as error:
    ...     print(error)
    broken failed on split 1 of 10: ZeroDivisionError: division by zero
    """


@dataclass(frozen=True, eq=False)
class Outcome:
    predicted: NDArray[Any]
    probabilities: Floats | None
    scores: Sequence[float]
    fit_seconds: float
    predict_seconds: float
    importances: Floats | None = None
    chosen: dict[str, Any] | None = None
    shuffled: NDArray[Any] | None = None  # answers by shuffle, column and row, to be pooled
    ends: Floats | None = None  # of each row's prediction interval
    subtree: "Outcome | None" = None  # of the same tree, cut to `Trial.subtree` leaves


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    learner: Learner
    target: Target
    scorers: Sequence[Scorer]
    n_splits: int  # splits numbered from here on are those of the stricter test
    keeps_probabilities: bool = False  # after the scoring, which may need them in any case
    n_donors: int = 0  # the most rows that shuffled cells come from; 0 measures no importance
    pools_importance: bool = False  # where one split's rows are too few or too alike to score
    coverage: float | None = None  # of the prediction intervals, if they are tested
    subtree: int | None = None  # the most leaves of a tree's best subtree, if that is tested too
    uses_flags: bool = field(default_factory=names_flags)  # for the messages of another process

    def run(self, split: Split, number: int, n_threads: int) -> Outcome:
        train, test = split.train(), split.test
        with self.blaming(number):
            start = perf_counter()
            predictor = self.learner.fit(train, n_threads)
            fitted = perf_counter()
            predicted = predictor.predict(predictor.select(test))
            done = perf_counter()
            probabilities = self._probabilities(predictor, test)
            ends = self._interval_ends(predictor, train, test)
        if isinstance(predictor, FunctionPredictor):
            fitted = done  # its one call is mostly fitting
        answers = Answers.about(self.target, test, predicted, probabilities)
        scores = self._scores(answers, number)
        importances = shuffled = None
        if self.n_donors and number < self.n_splits:
            with self.blaming(number):
                rounds = self._shuffled(predictor, test, number, answers)
                if self.pools_importance:
                    shuffled = np.array([list(each) for each in rounds])
                else:
                    importances = self._losses(answers, scores[0], rounds)
        probabilities = probabilities if self.keeps_probabilities else None
        seconds = fitted - start, done - fitted
        whole = Outcome(predicted, probabilities, scores, *seconds)
        return replace(
            whole,
            importances=importances,
            chosen=predictor.chosen(),
            shuffled=shuffled,
            ends=ends,
            subtree=self._of_subtree(predictor, whole, test, number),
        )

    def with_pooled_importances(
        self, outcomes: Sequence[Outcome], splits: Sequence[Split]
    ) -> list[Outcome]:
        """Each outcome gets the importances of all splits' rows together."""
        if not self.pools_importance:
            return list(outcomes)
        main = outcomes[: self.n_splits]
        rows = np.concatenate([split.test for split in splits])

        def joined(name: str, axis: int = 0) -> NDArray[Any]:
            return np.concatenate([getattr(each, name) for each in main], axis)

        probabilities = joined("probabilities") if self.scorers[0].needs_proba else None
        answers = Answers.about(self.target, rows, joined("predicted"), probabilities)
        with self.blaming(None):
            losses = self._losses(answers, self.scorers[0](answers), joined("shuffled", 2))
        return [replace(each, importances=losses, shuffled=None) for each in outcomes]

    def failure(self, number: int | None, reason: str) -> str:
        """`number` is the split's, or None for the fit on all rows."""
        if isinstance(self.learner, AlreadyFitted):
            rows = "the test rows"
        elif number is None:
            rows = "all rows"
        elif number < self.n_splits:
            rows = f"split {number + 1} of {self.n_splits}"
        else:
            rows = f"stricter split {number - self.n_splits + 1}"
        return f"{self.name} failed on {rows}: {reason}"

    @contextmanager
    def blaming(self, number: int | None, culprit: str = "") -> Iterator[None]:
        try:
            with naming_flags(self.uses_flags):
                yield
        except CancelledError:
            raise
        except MemoryError as error:
            raise MemoryError(self.failure(number, "out of memory")) from error
        except Exception as error:
            reason = f"{culprit}{type(error).__name__}: {error}"
            raise AlgorithmError(self.failure(number, reason)) from error

    def _scores(self, answers: Answers, number: int) -> list[float]:
        scores = []
        for scorer in self.scorers:
            with self.blaming(number, f"the metric {scorer.name!r} raised "):
                scores.append(scorer(answers))
        return scores

    def _of_subtree(
        self, predictor: Predictor, whole: Outcome, test: Rows, number: int
    ) -> Outcome | None:
        """The split's own tree is cut by its training rows alone, so the test rows stay unseen."""
        with self.blaming(number):
            start = perf_counter()
            if self.subtree is None or (cut := predictor.subtree(self.subtree)) is None:
                return None
            if cut is predictor:
                return whole if self._needs_proba else replace(whole, probabilities=None)
            fitted, rows = perf_counter(), cut.select(test)
            predicted = cut.predict(rows)
            seconds = whole.fit_seconds + fitted - start, perf_counter() - fitted
            probabilities = cut.predict_proba(rows) if self._needs_proba else None
        scores = self._scores(Answers.about(self.target, test, predicted, probabilities), number)
        kept = probabilities if self.keeps_probabilities else None
        return Outcome(predicted, kept, scores, *seconds)

    @property
    def _needs_proba(self) -> bool:
        return any(scorer.needs_proba for scorer in self.scorers)

    def _probabilities(self, predictor: Predictor, test: Rows) -> Floats | None:
        if self._needs_proba:
            return predictor.predict_proba(predictor.select(test))
        if self.keeps_probabilities:
            # No score depends on them, so a `predict_proba` that does not work is no failure.
            with suppress(AttributeError, NotImplementedError, TypeError, ValueError):
                return predictor.predict_proba(predictor.select(test))
        return None

    def _interval_ends(self, predictor: Predictor, train: Rows, test: Rows) -> Floats | None:
        """Zero Rule's are quantiles of the rows whose mean it predicts."""
        if self.coverage is None:
            return None
        if self.name != BASELINE:
            return predictor.predict_interval(predictor.select(test), self.coverage)
        rows, target = test if isinstance(self.learner, AlreadyFitted) else train, self.target
        rows = in_memory(rows, "testing intervals")
        rows = rows if target.weights is None else rows[target.weights[rows] > 0]
        weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
        ends = weighted_quantiles(target.values[rows], weights, interval_levels(self.coverage))
        return np.broadcast_to(ends, (len(test), 2))

    def _shuffled(
        self, predictor: Predictor, test: Rows, number: int, answers: Answers
    ) -> Iterator[Iterator[Any]]:
        """For each round and column, the answers when that column comes from random rows.

        Those are of the whole table: in one group or period, a column may hold a single value.
        """
        rng, n_rows = np.random.default_rng(number), len(self.target.values)
        answer = predictor.predict_proba if self.scorers[0].needs_proba else predictor.predict
        same = answers.probabilities if self.scorers[0].needs_proba else answers.predicted
        for _ in range(n_shuffles(self.n_splits)):
            donors = rng.choice(n_rows, min(len(test), self.n_donors), replace=len(test) > n_rows)
            yield (
                same if rows is None else answer(rows) for rows in predictor.shuffled(test, donors)
            )

    def _losses(self, answers: Answers, score: float, rounds: Iterable[Iterable[Any]]) -> Floats:
        """For each column, how much worse the main metric is when it is shuffled."""
        scorer = self.scorers[0]

        def score_of(shuffled: Any) -> float:
            checkpoint()
            if shuffled is answers.predicted or shuffled is answers.probabilities:
                return score
            if scorer.needs_proba:
                return scorer(replace(answers, probabilities=shuffled))
            return scorer(replace(answers, predicted=shuffled))

        shuffled = [list(map(score_of, each)) for each in rounds]
        with np.errstate(invalid="ignore"):
            changes = (np.array(shuffled) - score).mean(axis=0)
        return 0 - changes if scorer.greater_is_better else changes


def n_donors(n_columns: int) -> int:
    """More would not change an importance, and on a cluster their cells must travel."""
    return n_columns and max(_MIN_DONORS, _DONATED_CELLS // n_columns)


def n_shuffles(n_splits: int) -> int:
    """Of each column, in each split."""
    return math.ceil(_MIN_SHUFFLES / n_splits)
