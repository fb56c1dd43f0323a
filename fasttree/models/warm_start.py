"""Adding trees to a fitted random forest: what may differ between its fits, and what is refused."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fasttree._types import Floats, Rows
from fasttree._wording import counted, listed, quoted
from fasttree.models.base import Prepared
from fasttree.models.bootstrap import BootstrapSamples
from fasttree.models.grower import Grower
from fasttree.models.many_trees import Forest
from fasttree.models.out_of_bag import Samples
from fasttree.models.parameters import limits_of
from fasttree.schema.columns import Column
from fasttree.schema.features import Features
from fasttree.schema.target import Target
from fasttree.tree.from_leaves import follows_from_leaves
from fasttree.tree.tables import LocalTable

_ANEW = "set warm_start=False to grow a new forest"
# `settings_` has one value of each for all the trees.
_FIXED_SETTINGS = ("max_features", "min_level_rows", "monotonic_cst", "costs", "positive")


def check_count(n_kept: int, n_trees: int) -> None:
    if n_trees < n_kept:
        raise ValueError(
            f"warm_start only adds trees, but n_estimators is {n_trees:,} and the forest has "
            f"{n_kept:,}; raise it, or {_ANEW}"
        )
    if n_trees == n_kept:
        warnings.warn(
            f"warm_start grows no tree, since the forest has its {counted(n_kept, 'tree')}; "
            f"raise n_estimators, or {_ANEW}",
            stacklevel=4,
        )


def coded_like(forest: Forest, prepared: Prepared) -> Prepared:
    """With the forest's numbers for levels and classes, some of which the new rows may lack."""
    if not isinstance(prepared.table, LocalTable):
        raise ValueError(f"warm_start cannot add trees on a partitioned table; {_ANEW}")
    features, known = prepared.table.features, forest.columns_
    if features.columns.names != known.names:
        raise ValueError(
            f"warm_start needs the forest's columns in their order, {listed(known.names)}, but X "
            f"has {listed(features.columns.names)}; pass those, or {_ANEW}"
        )
    for index, (column, earlier) in enumerate(zip(features.columns, known, strict=True)):
        if column != earlier and not np.isnan(features.column(index)).all():
            _check_column(column, earlier)
    coded = Features(known, forest._conform(features).blocks, forest._named)
    table = forest._tree_class._table_class(coded)
    return replace(prepared, table=table, target=_target_like(forest, prepared.target))


def _check_column(column: Column, earlier: Column) -> None:
    if column.kind != earlier.kind:
        fault = f"is {column.kind}, but was {earlier.kind}"
    elif column.kind == "ordinal":
        fault = f"has the order {listed(column.levels)}, but had {listed(earlier.levels)}"
    elif new := set(column.levels) - set(earlier.levels):
        fault = f"has new levels, {listed(level for level in column.levels if level in new)}"
    else:
        return
    raise ValueError(f"warm_start cannot add trees: column {quoted(column.name)} {fault}; {_ANEW}")


def _target_like(forest: Forest, target: Target) -> Target:
    if target.is_regression:
        return target
    code_of = {label: code for code, label in enumerate(forest.classes_.tolist())}
    if new := [label for label in target.labels if label not in code_of]:
        raise ValueError(f"warm_start cannot add trees: y has new classes, {listed(new)}; {_ANEW}")
    codes = np.array([code_of[label] for label in target.labels], np.int32)
    positive = forest.settings_.positive  # the rarer class of the new rows may be the other one
    if vars(forest).get("positive") is not None:
        positive = int(codes[target.positive])
    return replace(target, values=codes[target.values], classes=forest.classes_, positive=positive)


def check_settings(forest: Forest, grower: Grower) -> None:
    earlier, later = vars(forest.settings_), vars(grower.settings)
    changed = [name for name in _FIXED_SETTINGS if earlier[name] != later[name]]
    criterion = forest._members.ensemble.criterion  # it restores the statistics of every tree
    if criterion not in (None, grower.criterion) or earlier["has_medians"] != later["has_medians"]:
        changed.append("criterion")
    if changed:
        raise ValueError(
            f"warm_start cannot change {' and '.join(changed)}, which all the trees of a forest "
            f"share; change that back, or {_ANEW}"
        )


def class_weights(forest: Forest, later: Sequence[Any]) -> list[tuple[float, ...] | None]:
    """Those of the forest's trees, and then the `later` ones. Either all have some, or none."""
    members, shared = forest._members, forest.settings_
    weights = [members.settings_of(index, shared).class_weight for index in range(len(forest))]
    weights += later
    return [own or (1.0,) * len(forest.classes_) for own in weights] if any(weights) else weights


@dataclass(frozen=True, eq=False)
class MixedDraws:
    """What each tree drew from, where the forest's fits differ in that."""

    sources: Sequence[Samples | Rows]

    def counts(self, index: int, seed: int) -> Floats:
        if isinstance(source := self.sources[index], np.ndarray):
            return np.bincount(source).astype(float)
        return source.counts(index, seed)


@dataclass(frozen=True, eq=False)
class Origin:
    """Where all the trees of a forest come from.

    The forest keeps `digest` and `limits` as `_in_common`, in a pickle too but not in a model file.
    """

    seeds: list[int]
    draws: Samples | Rows | None  # None if some were not kept
    digest: str | None  # of the `BootstrapSamples`, if all trees have the same
    limits: str | None  # the arguments that may change between fits, if they have not
    keeps_inner: bool  # as in `pack`

    @classmethod
    def of_one_fit(
        cls, grower: Grower, rows: Rows, samples: BootstrapSamples | None, seeds: list[int]
    ) -> Self:
        tree, digest = grower.model, samples.digest if samples else None
        limits = repr((limits_of(tree, len(rows)), str(tree.splitter), float(tree.ccp_alpha)))
        # Monotonic constraints clip the values, so those of the splits follow from nothing.
        follows = follows_from_leaves(grower.criterion) and not grower.settings.monotonic_cst
        return cls(seeds, samples or rows.astype(np.int32), digest, limits, not follows)

    @property
    def can_calibrate(self) -> bool:
        """A calibration asks only some of the trees, or grows others, so all must be alike."""
        return bool(self.digest and self.limits)

    def after(self, forest: Forest) -> Self:
        """With the trees of the fitted forest in place of its first ones."""
        digest, limits = vars(forest).get("_in_common", (None, None))
        joined = replace(
            self,
            seeds=forest._members.seeds.tolist() + self.seeds[len(forest) :],
            limits=limits if limits == self.limits else None,
            keeps_inner=forest._members.ensemble.trees[0].keeps_inner,
        )
        if digest and digest == self.digest:
            return joined
        if forest.oob_score:
            cause = "were loaded from a file, which does not say what rows they drew"
            if "_in_common" in vars(forest):
                cause = "had other rows, weights, max_samples or bootstrap"
            raise ValueError(
                f"oob_score cannot be worked out with warm_start, since earlier trees {cause}; set "
                f"oob_score=False, or {_ANEW}"
            )
        return replace(joined, digest=None, draws=self._draws_after(forest))

    def _draws_after(self, forest: Forest) -> Samples | Rows | None:
        earlier, later = vars(forest).get("_draws"), self.draws
        if earlier is None or later is None:
            return None
        if isinstance(later, np.ndarray) and np.array_equal(earlier, later):
            return later
        sources = earlier.sources if isinstance(earlier, MixedDraws) else [earlier] * len(forest)
        return MixedDraws([*sources, *[later] * (len(self.seeds) - len(forest))])
