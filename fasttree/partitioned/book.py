"""The trees that have been asked of one table: those that are grown, and those that wait."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.partitioned.loading import Store
from fasttree.partitioned.requests import RareLevels, Request, RowSet, rare_codes
from fasttree.partitioned.summary import single_leaf
from fasttree.tree.flat import Tree
from fasttree.tree.limits import Limits

_TARGET_RANGE = 1e150  # so that a float holds the squared errors


class RequestBook:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.is_noting = False
        self.waiting: dict[Request, None] = {}
        self.level_counts: dict[RowSet, dict[int, NDArray[np.int64]]] = {}
        self.leaves: dict[Any, NDArray[Any]] = {}
        self.seconds = 0.0
        # It is entered while trees grow, and gives a function that shows the depth reached.
        self.progress: Callable[[], AbstractContextManager[Callable[[str], None]]] = _silent
        self._grown: dict[Request, Tree] = {}
        self._arrays: list[NDArray[Any]] = []  # the distinct targets and weights
        self._grower: Any = None

    def tree(
        self,
        target: NDArray[Any],
        criterion: str,
        n_classes: int,
        limits: Limits,
        weights: NDArray[np.float64] | None,
        rows: NDArray[np.integer] | None,
        rare_levels: RareLevels,
    ) -> Tree:
        """The tree, or in a dry run a single leaf if it is not grown yet."""
        chosen = RowSet.of(rows, weights, self.store)
        if not chosen.n_rows:
            raise ValueError("There are no rows with a positive weight to grow a tree from.")
        if not n_classes:
            _check_range(target)
        by_class = self._class_weights(target, weights, n_classes)
        request = Request(
            criterion,
            n_classes,
            limits,
            chosen,
            self._number_of(target),
            None if weights is None or by_class else self._number_of(weights),
            by_class,
            rare_codes(rare_levels),
        )
        if request not in self._grown:
            self.waiting[request] = None
            if self.is_noting:
                return single_leaf(target.max(keepdims=True), None, criterion, n_classes)
            self.grow_waiting()
        return self._grown[request]

    def grow_waiting(self) -> None:
        from fasttree.partitioned.growth import Grower

        requests, self.waiting = list(self.waiting), {}
        self._grower = self._grower or Grower(self.store)
        with self.progress() as show:
            trees = self._grower.grow(requests, self._arrays, show)
        self._grown.update(zip(requests, trees, strict=True))

    def _number_of(self, array: NDArray[Any]) -> int:
        for number, known in enumerate(self._arrays):
            if known is array or (known.dtype == array.dtype and np.array_equal(known, array)):
                return number
        self._arrays.append(array)
        return len(self._arrays) - 1

    def _class_weights(
        self, target: NDArray[Any], weights: NDArray[np.float64] | None, n_classes: int
    ) -> tuple[float, ...] | None:
        """Balanced weights differ from fold to fold, and would take 8 bytes a row for each."""
        if weights is None or not n_classes:
            return None
        by_class = np.zeros(n_classes)
        for own in self.store.slices():
            by_class[target[own]] = weights[own]
        if all(np.array_equal(by_class[target[own]], weights[own]) for own in self.store.slices()):
            return tuple(by_class.tolist())
        return None


def _silent() -> AbstractContextManager[Callable[[str], None]]:
    return nullcontext(lambda doing: None)


def _check_range(target: NDArray[Any]) -> None:
    spread = float(target.max() / 2 - target.min() / 2)
    if spread and not 1 / _TARGET_RANGE < spread < _TARGET_RANGE:
        raise ValueError(
            "on a partitioned table, the range of y must lie between 1e-150 and 1e150; rescale it"
        )
