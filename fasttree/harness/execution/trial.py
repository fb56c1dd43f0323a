"""One algorithm on one split: fitted, timed and scored, wherever it runs."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from numpy.typing import NDArray

from fasttree.harness.execution.learners import FunctionLearner, Learner
from fasttree.harness.metrics.formulas import Answers
from fasttree.harness.metrics.scorers import Scorer
from fasttree.harness.resampling.splits import Split
from fasttree.harness.target import Floats, Target


class AlgorithmError(ValueError, RuntimeError):
    """An algorithm or a metric failed on a split. Its own exception is the `__cause__`."""


@dataclass(frozen=True, eq=False)
class Outcome:
    predicted: NDArray[Any]
    probabilities: Floats | None
    scores: Sequence[float]
    fit_seconds: float
    predict_seconds: float


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    learner: Learner
    target: Target
    scorers: Sequence[Scorer]
    n_splits: int

    def run(self, split: Split, number: int, n_threads: int) -> Outcome:
        train, test = split.train(), split.test
        with self._blaming(number):
            start = perf_counter()
            predict = self.learner.fit(train, n_threads)
            fitted = perf_counter()
            predicted, probabilities = predict(test)
            done = perf_counter()
        if isinstance(self.learner, FunctionLearner):
            fitted = done  # its one call is mostly fitting
        target = self.target
        answers = Answers(
            target, target.values[test], predicted, probabilities, target.weights_of(test)
        )
        scores = []
        for scorer in self.scorers:
            with self._blaming(number, f"the metric {scorer.name!r} raised "):
                scores.append(scorer(answers))
        return Outcome(predicted, probabilities, scores, fitted - start, done - fitted)

    def failure(self, number: int, reason: str) -> str:
        return f"{self.name} failed on split {number + 1} of {self.n_splits}: {reason}"

    @contextmanager
    def _blaming(self, number: int, culprit: str = "") -> Iterator[None]:
        try:
            yield
        except CancelledError:
            raise
        except MemoryError as error:
            raise MemoryError(self.failure(number, "out of memory")) from error
        except Exception as error:
            reason = f"{culprit}{type(error).__name__}: {error}"
            raise AlgorithmError(self.failure(number, reason)) from error
