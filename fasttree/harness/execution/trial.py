"""One algorithm on one split: fitted, timed and scored, wherever it runs."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.harness.execution.learners import AlreadyFitted, FunctionLearner, Learner
from fasttree.harness.execution.predictors import Predictor
from fasttree.harness.metrics.formulas import Answers
from fasttree.harness.metrics.named import Scorer
from fasttree.harness.resampling.splits import AnySplit
from fasttree.harness.target import Floats, Rows, Target
from fasttree.tree.threads import checkpoint

_MIN_SHUFFLES = 5  # of each column, over all splits together


class AlgorithmError(ValueError, RuntimeError):
    """An algorithm or a metric failed on a split. Its own exception is the `__cause__`."""


@dataclass(frozen=True, eq=False)
class Outcome:
    predicted: NDArray[Any]
    probabilities: Floats | None
    scores: Sequence[float]
    fit_seconds: float
    predict_seconds: float
    importances: Floats | None = None
    chosen: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    learner: Learner
    target: Target
    scorers: Sequence[Scorer]
    n_splits: int  # splits numbered from here on are those of the stricter test
    keeps_probabilities: bool = False  # after the scoring, which may need them in any case
    measures_importance: bool = False

    def run(self, split: AnySplit, number: int, n_threads: int) -> Outcome:
        train, test = split.train(), split.test
        with self.blaming(number):
            start = perf_counter()
            predictor = self.learner.fit(train, n_threads)
            fitted = perf_counter()
            predicted = predictor.predict(predictor.select(test))
            done = perf_counter()
            probabilities = self._probabilities(predictor, test)
        if isinstance(self.learner, FunctionLearner):
            fitted = done  # its one call is mostly fitting
        answers = Answers.about(self.target, test, predicted, probabilities)
        scores = []
        for scorer in self.scorers:
            with self.blaming(number, f"the metric {scorer.name!r} raised "):
                scores.append(scorer(answers))
        importances = None
        if self.measures_importance and number < self.n_splits:
            with self.blaming(number):
                importances = self._importances(predictor, test, answers, scores[0], number)
        probabilities = probabilities if self.keeps_probabilities else None
        seconds = fitted - start, done - fitted
        return Outcome(predicted, probabilities, scores, *seconds, importances, predictor.chosen())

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
            yield
        except CancelledError:
            raise
        except MemoryError as error:
            raise MemoryError(self.failure(number, "out of memory")) from error
        except Exception as error:
            reason = f"{culprit}{type(error).__name__}: {error}"
            raise AlgorithmError(self.failure(number, reason)) from error

    def _probabilities(self, predictor: Predictor, test: Rows) -> Floats | None:
        if any(scorer.needs_proba for scorer in self.scorers):
            return predictor.predict_proba(predictor.select(test))
        if self.keeps_probabilities:
            # No score depends on them, so a `predict_proba` that does not work is no failure.
            with suppress(AttributeError, NotImplementedError, TypeError, ValueError):
                return predictor.predict_proba(predictor.select(test))
        return None

    def _importances(
        self, predictor: Predictor, test: Rows, answers: Answers, score: float, number: int
    ) -> Floats:
        """For each column, how much worse the main metric is when it is shuffled."""
        scorer, rng = self.scorers[0], np.random.default_rng(number)

        def score_of(selection: Any) -> float:
            checkpoint()
            if scorer.needs_proba:
                return scorer(replace(answers, probabilities=predictor.predict_proba(selection)))
            return scorer(replace(answers, predicted=predictor.predict(selection)))

        n_shuffles = math.ceil(_MIN_SHUFFLES / self.n_splits)
        shuffled = [list(map(score_of, predictor.shuffled(test, rng))) for _ in range(n_shuffles)]
        with np.errstate(invalid="ignore"):
            changes = (np.array(shuffled) - score).mean(axis=0)
        return 0 - changes if scorer.greater_is_better else changes
