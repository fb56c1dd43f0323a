"""The ways of dividing rows into training and test sets. Each works as scikit-learn's `cv=`.

Users' pickled searches name these classes by this module, so they must not move.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from fasttree._arrays import positions
from fasttree._types import Codes, Rows
from fasttree._wording import counted, named, option
from fasttree.harness.tables import count_rows
from fasttree.harness.wording import warn
from fasttree.models.docstrings import completed_from
from fasttree.schema.target import Target, judge_task, make_target
from fasttree.splits.assignment import deal_folds, draw_bootstrap, draw_test_rows, strata_of
from fasttree.splits.periods import forward_splits
from fasttree.splits.plan import Scheme
from fasttree.splits.rules import FoldRules, encode_groups
from fasttree.splits.split import Split, each_held_out


class Resampling(ABC):
    """Splits are made one at a time, and are the same whenever the seed and the rows are."""

    scheme: ClassVar[Scheme]
    repeats, stratify = 1, False  # unless a kind has them as arguments

    def __post_init__(self) -> None:
        fewest_folds = 1 if self.scheme is Scheme.TIME else 2
        for name, bound in {"n_folds": fewest_folds, "repeats": 1, "seed": 0, "gap": 0}.items():
            value = getattr(self, name, bound)
            if not _is_whole(value) or value < bound:
                raise ValueError(
                    f"{name} must be a whole number of at least {bound}, not {value!r}"
                )
        if not isinstance(self.stratify, bool | np.bool_):
            raise ValueError(
                f"stratify is True or False, not {self.stratify!r:.40}; the strata come from y"
            )

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        """Make the splits, as scikit-learn's `cv=` asks for them.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Only its length is read.
        y : array-like of shape (n_rows,), default=None
            The target, by which to stratify.
        groups : array-like of shape (n_rows,), default=None
            A label for each row. No group is on both sides of a split.

        Returns
        -------
        iterator of (train, test)
            Each split's rows, as ascending indexes.
        """
        n_rows = count_rows(X, y)
        rules = FoldRules(groups=encode_groups(groups, n_rows), gap=getattr(self, "gap", 0))
        strata: Codes = np.zeros(n_rows, np.uint8)
        if self.stratify and y is not None and np.shape(y)[1:] in ((), (1,)):
            target = make_target(y, judge_task(y))
            strata = strata_of(target.values)
            warn(self.notes(target))
        return ((split.train(), split.test) for split in self.make_splits(strata, rules)[1])

    def get_metadata_routing(self) -> Any:
        """Where scikit-learn routes metadata, `split` takes `groups`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits that `split` gives for the same arguments."""
        return getattr(self, "n_folds", 1) * self.repeats

    @abstractmethod
    def make_splits(self, strata: Codes, rules: FoldRules) -> tuple[str, Iterable[Split]]:
        """A description, and the splits. Rows that cannot be split so are refused at once."""

    def notes(self, target: Target) -> list[str]:
        """Warnings about splitting this target so."""
        return []


@dataclass(frozen=True)
class KFold(Resampling):
    """Shuffle the rows into folds, and test each fold in turn.

    The folds' sizes differ by one at most. With `groups`, each group stays in one fold, and sizes
    and classes are as even as the groups allow.

    Parameters
    ----------
    n_folds : int, default=10
        At least 2.
    repeats : int, default=1
        How often to shuffle anew. An evaluation keeps all predictions, so it takes up to 10,000
        repeats, and a billion repeats times rows.
    stratify : bool, default=True
        Whether each part gets its share of each class. Numbers are stratified by decile, or by
        value if every value has at least 10 rows.
    seed : int, default=0
        The same seed and rows give the same splits.

    Examples
    --------
    >>> import fasttree as ft
    >>> [len(test) for train, test in ft.KFold(3).split(range(10))]
    [4, 3, 3]
    """

    scheme = Scheme.FOLDS

    n_folds: int = 10
    _: KW_ONLY
    repeats: int = 1
    stratify: bool = True
    seed: int = 0

    def make_splits(self, strata: Codes, rules: FoldRules) -> tuple[str, Iterable[Split]]:
        n_units, unit = _units(strata, rules)
        if self.n_folds > n_units:
            found = counted(n_units, unit)
            raise ValueError(f"more folds than {unit}s: {self.n_folds:,} for {found}")
        deals = (deal_folds(strata, rules.groups, self.n_folds, rng) for rng in _generators(self))
        splits = chain.from_iterable(map(each_held_out, deals))
        return _shuffled(f"{self.n_folds}-fold cross-validation", self), splits


@completed_from(KFold)
@dataclass(frozen=True)
class HoldOut(Resampling):
    """Test on rows drawn at random, and train on the rest.

    Each class's share is rounded up or down at random, so that repeats favour no class, and each
    class keeps a training row if it can. With `groups`, whole groups are drawn, to near the size.

    Parameters
    ----------
    test_size : float or int, default=1/3
        The share of the rows to test, rounded to the nearest row; or their number.
    repeats, stratify, seed : see KFold

    Examples
    --------
    >>> import fasttree as ft
    >>> [(len(train), len(test)) for train, test in ft.HoldOut(0.25).split(range(20))]
    [(15, 5)]
    """

    scheme = Scheme.HOLD_OUT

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
        super().__post_init__()

    def _n_test(self, n_rows: int) -> int:
        return int(self.test_size if self.test_size >= 1 else self.test_size * n_rows + 0.5)

    def make_splits(self, strata: Codes, rules: FoldRules) -> tuple[str, Iterable[Split]]:
        _require_two_units(strata, rules)
        n_rows, n_test = len(strata), self._n_test(len(strata))
        if not 0 < n_test < n_rows:
            size, purpose = option("test_size", self.test_size), "train on" if n_test else "test"
            raise ValueError(f"{size} leaves none of the {n_rows:,} rows to {purpose}")
        tests = (draw_test_rows(strata, rules.groups, n_test, rng) for rng in _generators(self))
        method = f"hold-out of {'about ' if rules.n_groups else ''}{counted(n_test, 'row')}"
        return _shuffled(method, self), (Split.holding_out(test, n_rows) for test in tests)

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
    """Test each row alone, or with `groups` each group.

    Without groups the models are almost the same, so the score gets no interval and no test.

    Examples
    --------
    >>> import fasttree as ft
    >>> [test.tolist() for train, test in ft.LeaveOneOut().split(range(4), groups=list("abab"))]
    [[0, 2], [1, 3]]
    """

    scheme = Scheme.FOLDS

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if groups is not None:
            return FoldRules(groups=encode_groups(groups, len(groups))).n_groups
        if X is None:
            raise ValueError("leave-one-out needs X to count its splits")
        return count_rows(X)

    def make_splits(self, strata: Codes, rules: FoldRules) -> tuple[str, Iterable[Split]]:
        _require_two_units(strata, rules)
        if rules.groups is None:
            return "leave-one-out", each_held_out(np.arange(len(strata)))
        return "leave-one-group-out", each_held_out(rules.groups)


@completed_from(KFold)
@dataclass(frozen=True)
class Bootstrap(Resampling):
    """Train on rows or groups drawn with replacement, and test on those never drawn.

    The samples overlap, so the score gets no interval and no test.

    Parameters
    ----------
    repeats : int, default=25
        The number of samples.
    seed : see KFold

    Examples
    --------
    >>> import fasttree as ft
    >>> [len(train) for train, test in ft.Bootstrap(3).split(range(10))]
    [10, 10, 10]
    """

    scheme = Scheme.BOOTSTRAP

    repeats: int = 25
    _: KW_ONLY
    seed: int = 0

    def make_splits(self, strata: Codes, rules: FoldRules) -> tuple[str, Iterable[Split]]:
        _require_two_units(strata, rules)
        n_units, _ = _units(strata, rules)
        splits = (draw_bootstrap(n_units, rules.groups, rng) for rng in _generators(self))
        return _shuffled("out-of-bag bootstrap", self), splits


@dataclass(frozen=True)
class TimeSplit(Resampling):
    """Cut the rows into periods, and test each but the first on the rows before it.

    Unless `evaluate` is given `times`, the rows are taken in their order, and their times from
    the first date column that is in order. Dates that run backwards are refused. No moment is
    divided, and a group that reaches into the tested period is not trained on.

    Parameters
    ----------
    n_folds : int, default=5
        The number of tested periods. There are fewer where one moment fills a period.
    gap : int, default=0
        The number of rows just before each tested period that are not trained on.

    Examples
    --------
    >>> import fasttree as ft
    >>> for train, test in ft.TimeSplit(2, gap=1).split(range(9)):
    ...     print(train, test)
    [0 1] [3 4 5]
    [0 1 2 3 4] [6 7 8]
    """

    scheme = Scheme.TIME

    n_folds: int = 5
    _: KW_ONLY
    gap: int = 0

    def make_splits(self, strata: Codes, rules: FoldRules) -> tuple[str, Iterable[Split]]:
        if self.n_folds >= len(strata):
            raise ValueError(
                f"{counted(self.n_folds, 'time split')} need more than "
                f"{counted(len(strata), 'row')}: the first period is never tested"
            )
        splits = list(forward_splits(positions(strata), self.n_folds, rules))
        if not splits:
            raise ValueError("all rows have the same time, so there are no later ones to test")
        for number, split in enumerate(splits, 1):
            if not len(split.train()):
                cause = "keeping groups whole" if rules.n_groups else option("gap", self.gap)
                raise ValueError(
                    f"{cause} leaves time split {number} no rows to train on; "
                    "with fewer folds, more rows come before it"
                )
        gap = f", gap of {counted(self.gap, 'row')}" if self.gap else ""
        return counted(len(splits), "forward time split") + gap, splits


def _units(strata: Codes, rules: FoldRules) -> tuple[int, str]:
    """How many things can go to different sides of a split, and what they are."""
    return (len(strata), "row") if rules.groups is None else (rules.n_groups, "group")


def _require_two_units(strata: Codes, rules: FoldRules) -> None:
    n_units, unit = _units(strata, rules)
    if n_units < 2:
        raise ValueError(f"{counted(n_units, unit)} cannot be split into training and test rows")


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _generators(resampling: KFold | HoldOut | Bootstrap) -> Iterator["np.random.Generator"]:
    return (np.random.default_rng([resampling.seed, each]) for each in range(resampling.repeats))


def _shuffled(method: str, resampling: KFold | HoldOut | Bootstrap) -> str:
    stratified = "stratified " if resampling.stratify else ""
    repeated = f", repeated {resampling.repeats:,} times" if resampling.repeats > 1 else ""
    return f"{stratified}{method}{repeated}, shuffled with seed {resampling.seed}"
