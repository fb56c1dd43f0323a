"""What all forests share: a row gets the mean of the trees, which are kept packed."""

import copy
import math
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats, Rows
from fasttree.models import parameters
from fasttree.models.base import DESCRIPTION, Learned, Model, Prepared, check_in_memory
from fasttree.models.calibration import Calibration, Estimates
from fasttree.models.fitted_members import FittedMembers
from fasttree.models.forest_calibration import (
    calibration_on_folds,
)
from fasttree.models.node_values import decide
from fasttree.models.out_of_bag import Samples, out_of_bag_means, out_of_bag_score
from fasttree.models.protocol import FitContext
from fasttree.models.single_tree import CELLS_PER_PREDICTION
from fasttree.models.trees import DecisionTree
from fasttree.schema.target import Target
from fasttree.tree.ensemble import TreeView
from fasttree.tree.flat import Tree
from fasttree.tree.tables import LocalTable, OpenTable

MAX_TREES = 1_000_000
# Below these, a tree's work is mostly Python's, and threads would only wait for each other.
_MIN_CELLS_FOR_THREADS = 10_000
_MIN_ROWS_FOR_THREADS = 2_000
# Not every fit learns these, so those of an earlier one must go.
_OPTIONAL = ("oob_score_", "oob_decision_function_", "oob_prediction_", "_calibration", "_draws")


class Forest(Model):
    """A subclass is a dataclass with these arguments, and any of a tree's. It gives `_plan`."""

    n_estimators: int
    oob_score: bool | Callable[..., float]
    n_jobs: int | None
    random_state: Any
    verbose: int

    _members: FittedMembers
    _draws: Samples | Rows  # the rows, if each tree took them all

    kind = "forest"
    _noun: ClassVar[str] = "random forest"
    _has_sums: ClassVar[bool] = False  # whether splits may test sums of columns
    _tree_class: ClassVar[type[DecisionTree]]  # the reference forests replace it

    @property
    def trees_(self) -> list[Tree]:
        self._check_fitted()
        ensemble = self._members.ensemble
        return [TreeView(ensemble, index) for index in range(len(ensemble))]

    @property
    def estimators_(self) -> list[DecisionTree]:
        """The trees as fitted models. Each is unpacked when it is first used, and then stays so."""
        return list(self._estimators())

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """For each tree, the positions of the rows that it drew, repeats included, in order."""
        self._check_fitted()
        if "_draws" not in vars(self):
            raise AttributeError(
                "a saved or copied forest does not keep estimators_samples_, nor does one of a "
                "large partitioned table"
            )
        if isinstance(draws := self._draws, np.ndarray):
            return [draws.astype(np.int32) for _ in range(len(self))]
        seeds = self._members.seeds.tolist()
        counts = (draws.counts(index, seed).astype(np.intp) for index, seed in enumerate(seeds))
        return [np.arange(len(each), dtype=np.int32).repeat(each) for each in counts]

    def __copy__(self) -> Self:
        """It shares the packed trees, which never change; saving and loading them takes long."""
        twin = object.__new__(type(self))
        vars(twin).update({name: own for name, own in vars(self).items() if name != "_draws"})
        if "_members" in vars(self):
            twin._members = replace(self._members, estimators=None)
        return twin

    def __len__(self) -> int:
        self._check_fitted()
        return len(self._members.ensemble)

    def __bool__(self) -> bool:
        """Always true: `if model:` would otherwise ask an unfitted forest for its length."""
        return True

    def __getitem__(self, index: int | slice) -> Any:
        return self._estimators()[index]

    def __iter__(self) -> Iterator[DecisionTree]:
        return iter(self._estimators())

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the trees' importances, scaled to add up to 1; all 0 if no tree splits."""
        self._check_fitted()
        sums: Floats = np.sum([tree.feature_importances_ for tree in self._views()], axis=0)
        return sums / (sums.sum() or 1.0)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Finds the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.

        Returns
        -------
        ndarray of shape (n_rows, n_estimators)
            Indexes into the arrays of each tree's `tree_`.
        """
        check_in_memory(X, "a forest's apply")
        return self._for_each_row(X, "apply", self._leaves)

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        """Finds the nodes that each row passes in each tree. It needs SciPy.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.

        Returns
        -------
        paths : scipy.sparse.csr_matrix of shape (n_rows, n_nodes)
            The trees' matrices side by side, with 1 at each node on the row's path.
        starts : ndarray of shape (n_estimators + 1,)
            Tree `i` has the columns from `starts[i]` up to `starts[i + 1]`.
        """
        from scipy import sparse

        check_in_memory(X, "decision_path")
        leaves, ensemble = self.apply(X), self._members.ensemble
        paths = [ensemble.as_packed(i).path_matrix(own) for i, own in enumerate(leaves.T)]
        return sparse.hstack(paths).tocsr(), np.cumsum([0, *(path.shape[1] for path in paths)])

    def check_parameters(self) -> None:
        require, n_trees = partial(parameters.require_of, self), parameters.plain(self.n_estimators)
        is_count = type(n_trees) is int and 1 <= n_trees <= MAX_TREES
        require("n_estimators", is_count, f"a whole number from 1 to {MAX_TREES:,}")
        require(
            "oob_score",
            isinstance(self.oob_score, bool | np.bool_) or callable(self.oob_score),
            "True, False or a function of the actual and the predicted targets",
        )
        require("verbose", isinstance(self.verbose, int | np.integer | np.bool_), "a whole number")
        self._make_tree(random_state=self.random_state, n_jobs=self.n_jobs).check_parameters()

    def _open(self, X: Any) -> LocalTable:
        return self._make_tree()._open(X)

    def _check_target(self, target: Target) -> None:
        self._make_tree()._check_target(target)

    def _seed(self) -> int:
        return parameters.seed_of(self.random_state)

    def _make_tree(self, **changes: Any) -> DecisionTree:
        """An unfitted tree with the arguments that the forest shares with it."""
        names = {each.name for each in fields(self._tree_class)} - {"n_jobs", "random_state"}
        shared = {name: value for name, value in vars(self).items() if name in names}
        if isinstance(shared.get("class_weight"), str):
            shared["class_weight"] = shared["class_weight"].removesuffix("_subsample")
        return self._tree_class(**shared | changes)

    def _estimators(self) -> list[DecisionTree]:
        self._check_fitted()
        members = self._members
        members.estimators = members.estimators or list(self._views())
        return members.estimators

    def _views(self) -> Iterator[DecisionTree]:
        """New models of the trees. If each is dropped in turn, only one is unpacked at a time."""
        members, unfitted = self._members, vars(self._make_tree())
        shared = unfitted | {name: vars(self)[name] for name in DESCRIPTION if name in vars(self)}
        for index, seed in enumerate(members.seeds.tolist()):
            view = object.__new__(self._tree_class)
            vars(view).update(
                shared,
                random_state=seed,
                tree_=TreeView(members.ensemble, index),
                pruning_curve_=None,
                settings_=members.settings_of(index, self.settings_),
            )
            yield view

    def _sample(self, n_rows: int) -> Self:
        """A forest of as few trees as show their size, on so many rows.

        It has a seed of its own, since a generator that it shared with this one would move on.
        """
        sample = copy.copy(self)
        vars(sample).update(n_estimators=1, oob_score=False, verbose=0, random_state=0)
        return sample

    def _used_columns(self) -> list[int]:
        return self._members.ensemble.predictor.used_columns

    def _tree_seeds(self, prepared: Prepared) -> list[int]:
        return np.random.SeedSequence(prepared.seed).generate_state(int(self.n_estimators)).tolist()

    def _fit_threads(self, table: OpenTable, rows: Rows, context: FitContext) -> int:
        n_cells = len(rows) * len(table.columns)
        if self.n_jobs is None and not context.n_threads and n_cells < _MIN_CELLS_FOR_THREADS:
            return 1
        n_cells *= int(self.n_estimators)
        return context.n_threads or table.thread_count(self.n_jobs, n_cells)

    def _out_of_bag(
        self, learned: Learned, prepared: Prepared, rows: Rows | None, n_threads: int
    ) -> Learned:
        """What `oob_score` adds to what was learned."""
        means = out_of_bag_means(learned["_members"], prepared, rows, learned["_draws"], n_threads)
        predict = partial(decide, settings=learned["settings_"], task=self.task)
        score = out_of_bag_score(self.oob_score, means, predict, prepared, rows)
        if prepared.target.is_regression:
            return {"oob_score_": score, "oob_prediction_": means[:, 0]}
        return {"oob_score_": score, "oob_decision_function_": means}

    def _calibration_on_folds(
        self, prepared: Prepared, rows: Rows, context: FitContext, n_threads: int
    ) -> Calibration | None:
        def estimates(n_trees: int, train: Rows, test: Rows) -> Estimates:
            small = copy.copy(self)
            small.n_estimators, small.oob_score, small.verbose = n_trees, False, 0
            small.fit_rows(prepared, train, FitContext(n_threads=n_threads, calibrates=False))
            return small._estimates(*prepared.table.at_hand(test), n_threads)

        n_trees = int(self.n_estimators)
        return calibration_on_folds(prepared, rows, context.rules, n_trees, estimates)

    def _replacing_earlier_fit(self, learned: Learned) -> Learned:
        """A fit's last step, after which nothing may fail."""
        for name in _OPTIONAL:
            vars(self).pop(name, None)
        return {name: value for name, value in learned.items() if value is not None}

    def _progress_reporter(self, context: FitContext) -> Callable[[], None]:
        """A function that any thread may call after each tree."""
        lock, n_grown, n_trees = threading.Lock(), context.n_kept, int(self.n_estimators)
        if not (context.progress or self.verbose > 0):
            return lambda: None

        def report() -> None:
            nonlocal n_grown
            with lock:
                n_grown += 1
                if context.progress:
                    context.progress(n_grown, n_trees)
                is_shown = self.verbose > 1 or n_grown % math.ceil(n_trees / 10) == 0
                if self.verbose > 0 and (is_shown or n_grown == n_trees):
                    print(f"Grew {n_grown:,} of {n_trees:,} trees", file=sys.stderr)

        return report

    def _predictions(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> NDArray[Any]:
        predict = partial(decide, settings=self.settings_, task=self.task)
        n_threads = n_threads or self._prediction_threads(table, rows)
        return self._members.ensemble.means(table.features.blocks, rows, n_threads, predict)

    def _probabilities(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Floats:
        n_threads = n_threads or self._prediction_threads(table, rows)
        return self._members.ensemble.means(table.features.blocks, rows, n_threads)

    def _estimates(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Estimates:
        ensemble, n_threads = (
            self._members.ensemble,
            n_threads or self._prediction_threads(table, rows),
        )
        return Estimates(*ensemble.means_and_spreads(table.features.blocks, rows, n_threads))

    def _leaves(self, table: OpenTable) -> NDArray[np.intp]:
        n_threads = self._prediction_threads(table, None)
        return self._members.ensemble.apply(table.features.blocks, n_threads)

    def _prediction_threads(self, table: OpenTable, rows: Rows | None) -> int:
        n_rows = table.n_rows if rows is None else len(rows)
        n_cells = n_rows * len(self._members.seeds) * CELLS_PER_PREDICTION
        return table.thread_count(self.n_jobs, n_cells) if n_rows >= _MIN_ROWS_FOR_THREADS else 1
