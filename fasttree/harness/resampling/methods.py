"""The ways of dividing rows into training and test sets. Each works as scikit-learn's `cv=`.

Users' pickled searches name these classes by this module, so they must not move.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from fasttree._types import Codes, Rows
from fasttree._wording import counted, named
from fasttree.harness.tables import count_rows
from fasttree.harness.wording import warn
from fasttree.schema.target import Target, judge_task, make_target
from fasttree.splits.assignment import (
    Population,
    deal_folds,
    draw_test_rows,
    encode_groups,
    numeric_strata,
)
from fasttree.splits.periods import forward_splits
from fasttree.splits.plan import AnySplit, Fold, Scheme, Split

_MIN_ROWS_FOR_LAZY_FOLDS = 10_000_000  # from here, memory matters more than the time to find rows


class Resampling(ABC):
    """Splits are made one at a time, and are the same whenever the seed and the rows are."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        """Each split's training rows and test rows, as ascending indexes."""
        n_rows = count_rows(X, y)
        codes = None if groups is None else encode_groups(groups, n_rows)
        population = Population.unstratified(n_rows, codes)
        has_one_target = y is not None and np.shape(y)[1:] in ((), (1,))
        if self.stratifies and has_one_target:
            target = make_target(y, judge_task(y))
            population = self.population(target, codes)
            warn(self.notes(target))
        self.check(population)
        return ((split.train(), split.test) for split in self.make_splits(population))

    def get_metadata_routing(self) -> Any:
        """Where scikit-learn routes metadata, `split` takes `groups`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    @abstractmethod
    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int: ...

    @abstractmethod
    def make_splits(self, population: Population) -> Iterator[AnySplit]: ...

    @abstractmethod
    def scheme(self, population: Population) -> Scheme: ...

    @abstractmethod
    def describe(self, population: Population) -> str: ...

    @property
    def stratifies(self) -> bool:
        return getattr(self, "stratify", False)

    def population(self, target: Target, groups: Codes | None) -> Population:
        if not self.stratifies:
            return Population.unstratified(len(target.values), groups)
        is_numeric = target.classes is None
        return Population(numeric_strata(target.values) if is_numeric else target.values, groups)

    def check(self, population: Population) -> None:
        if population.n_units < 2:
            found = counted(population.n_units, population.unit)
            raise ValueError(f"{found} cannot be split into training and test rows")

    def notes(self, target: Target) -> list[str]:
        return []


@dataclass(frozen=True)
class KFold(Resampling):
    """Shuffles the rows into folds whose sizes differ by one at most, and tests each in turn.

    With `groups`, each group stays in one fold, and the sizes are as even as the groups allow.
    """

    n_folds: int = 10
    _: KW_ONLY
    repeats: int = 1
    stratify: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        _require_whole(self, n_folds=2, repeats=1, seed=0)
        _require_flag(self.stratify)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_folds * self.repeats

    def check(self, population: Population) -> None:
        if self.n_folds > population.n_units:
            found = counted(population.n_units, population.unit)
            raise ValueError(f"more folds than {population.unit}s: {self.n_folds:,} for {found}")

    def make_splits(self, population: Population) -> Iterator[AnySplit]:
        for repeat in range(self.repeats):
            folds = deal_folds(population, self.n_folds, _generator(self.seed, repeat))
            if len(folds) < _MIN_ROWS_FOR_LAZY_FOLDS:
                yield from _each_held_out(folds)
            else:
                for number in range(self.n_folds):
                    yield Fold(folds, number, int(np.count_nonzero(folds == number)))

    def scheme(self, population: Population) -> Scheme:
        return Scheme.ONE_OUT if self.n_folds == population.n_rows else Scheme.FOLDS

    def describe(self, population: Population) -> str:
        return _shuffled(f"{self.n_folds}-fold cross-validation", self)


@dataclass(frozen=True)
class HoldOut(Resampling):
    """Tests on rows drawn at random. `test_size` is their share, or their number."""

    test_size: float = 1 / 3
    _: KW_ONLY
    repeats: int = 1
    stratify: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        size = self.test_size
        is_share = isinstance(size, Real) and 0 < size < 1
        if not (is_share or (_is_whole(size) and size >= 1)):
            raise ValueError(
                f"test_size is a share between 0 and 1 or a whole number of rows, not {size!r}"
            )
        _require_whole(self, repeats=1, seed=0)
        _require_flag(self.stratify)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.repeats

    def _n_test(self, n_rows: int) -> int:
        return int(self.test_size if self.test_size >= 1 else self.test_size * n_rows + 0.5)

    def check(self, population: Population) -> None:
        super().check(population)
        n_rows = population.n_rows
        if not 0 < self._n_test(n_rows) < n_rows:
            purpose = "train on" if self._n_test(n_rows) else "test"
            raise ValueError(
                f"test_size={self.test_size:.10g} leaves none of the {n_rows:,} rows to {purpose}"
            )

    def make_splits(self, population: Population) -> Iterator[AnySplit]:
        n_test = self._n_test(population.n_rows)
        for repeat in range(self.repeats):
            test = draw_test_rows(population, n_test, _generator(self.seed, repeat))
            yield Split.holding_out(test, population.n_rows)

    def scheme(self, population: Population) -> Scheme:
        return Scheme.HOLD_OUT

    def describe(self, population: Population) -> str:
        about = "" if population.groups is None else "about "
        size = counted(self._n_test(population.n_rows), "row")
        return _shuffled(f"hold-out of {about}{size}", self)

    def notes(self, target: Target) -> list[str]:
        if target.classes is None:
            return []
        n_rows = len(target.values)
        needed = max(2, -(-n_rows // max(1, self._n_test(n_rows))))
        rare = target.classes[np.bincount(target.values) < needed].tolist()
        note = (
            f"The rare {named(rare, 'class', 'classes')} {'has' if len(rare) == 1 else 'have'} "
            f"fewer than {needed:,} rows, so a hold-out may keep them all for training."
        )
        return [note] if rare else []


@dataclass(frozen=True)
class LeaveOneOut(Resampling):
    """Tests each row alone, or with `groups` each group."""

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if groups is not None:
            return int(encode_groups(groups, len(groups)).max()) + 1
        if X is None:
            raise ValueError("leave-one-out needs X to count its splits")
        return count_rows(X)

    def make_splits(self, population: Population) -> Iterator[AnySplit]:
        groups = population.groups
        return _each_held_out(np.arange(population.n_rows) if groups is None else groups)

    def scheme(self, population: Population) -> Scheme:
        return Scheme.ONE_OUT if population.n_units == population.n_rows else Scheme.FOLDS

    def describe(self, population: Population) -> str:
        return "leave-one-out" if population.groups is None else "leave-one-group-out"


@dataclass(frozen=True)
class Bootstrap(Resampling):
    """Trains on rows or groups drawn with replacement, and tests on those never drawn."""

    repeats: int = 25
    _: KW_ONLY
    seed: int = 0

    def __post_init__(self) -> None:
        _require_whole(self, repeats=1, seed=0)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.repeats

    def make_splits(self, population: Population) -> Iterator[AnySplit]:
        n_units = population.n_units
        for repeat in range(self.repeats):
            rng = _generator(self.seed, repeat)
            draws = np.ones(n_units, np.intp)
            while draws.all():  # something must be left to test
                draws = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
            draws = draws.astype(np.min_scalar_type(draws.max()))
            draws = draws if population.groups is None else draws[population.groups]
            yield Split(np.flatnonzero(draws == 0), partial(_each_repeated, draws))

    def scheme(self, population: Population) -> Scheme:
        return Scheme.BOOTSTRAP

    def describe(self, population: Population) -> str:
        return _shuffled("out-of-bag bootstrap", self)


@dataclass(frozen=True)
class TimeSplit(Resampling):
    """Tests each of the last `n_folds` periods on all that came before.

    The rows are in time order, unless `evaluate` is given `times`. No moment is divided.
    The `gap` rows before a period are not trained on, nor is a group that reaches into it.
    """

    n_folds: int = 5
    _: KW_ONLY
    gap: int = 0

    def __post_init__(self) -> None:
        _require_whole(self, n_folds=1, gap=0)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_folds

    def check(self, population: Population) -> None:
        if self.n_folds >= population.n_rows:
            raise ValueError(
                f"{counted(self.n_folds, 'time split')} need more than "
                f"{counted(population.n_rows, 'row')}: the first period is never tested"
            )
        splits = list(self.make_splits(population))
        if not splits:
            raise ValueError("all rows have the same time, so there are no later ones to test")
        for number, split in enumerate(splits, 1):
            if not len(split.train()):
                ungrouped = population.groups is None
                cause = f"gap={self.gap}" if ungrouped else "keeping groups whole"
                raise ValueError(
                    f"{cause} leaves time split {number} no rows to train on; "
                    "with fewer folds, more rows come before it"
                )

    def make_splits(self, population: Population) -> Iterator[AnySplit]:
        rows = np.arange(population.n_rows)
        return forward_splits(rows, self.n_folds, self.gap, population.groups, population.times)

    def scheme(self, population: Population) -> Scheme:
        return Scheme.TIME

    def describe(self, population: Population) -> str:
        gap = f", gap of {counted(self.gap, 'row')}" if self.gap else ""
        return counted(len(list(self.make_splits(population))), "forward time split") + gap


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _require_whole(resampling: Resampling, **minimums: int) -> None:
    for name, bound in minimums.items():
        value = getattr(resampling, name)
        if not _is_whole(value) or value < bound:
            raise ValueError(f"{name} must be a whole number of at least {bound}, not {value!r}")


def _require_flag(stratify: Any) -> None:
    if not isinstance(stratify, bool | np.bool_):
        raise ValueError(f"stratify is True or False, not {stratify!r:.40}; the strata come from y")


def _generator(seed: int, repeat: int) -> "np.random.Generator":
    return np.random.default_rng([seed, repeat])


def _shuffled(method: str, resampling: KFold | HoldOut | Bootstrap) -> str:
    stratified = "stratified " if resampling.stratifies else ""
    repeated = f", repeated {resampling.repeats:,} times" if resampling.repeats > 1 else ""
    return f"{stratified}{method}{repeated}, shuffled with seed {resampling.seed}"


def _each_held_out(parts: Codes) -> Iterator[AnySplit]:
    """A split for each part, given each row's part."""
    rows, start = np.argsort(parts, kind="stable"), 0
    for stop in np.cumsum(np.bincount(parts)):
        yield Split.holding_out(rows[start:stop], len(parts))
        start = stop


def _each_repeated(draws: Codes) -> Rows:
    return np.repeat(np.arange(len(draws)), draws)
