"""How each tree of a forest differs from the others: by its seed, and by the rows that it drew."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fasttree._types import Floats, Rows
from fasttree.models.bootstrap import BootstrapSamples
from fasttree.models.grower import Grower
from fasttree.models.settings import FittedSettings
from fasttree.schema.target import Target
from fasttree.tree.flat import Tree
from fasttree.tree.requests import Request


class Members:
    """Without `samples`, each tree takes all `rows`. Samples are drawn at need.

    `is_balanced` evens out the classes of each tree's own sample. `on_draw` gets a tree's index,
    and how often it drew each row.
    """

    def __init__(
        self,
        grower: Grower,
        rows: Rows,
        samples: BootstrapSamples | None,
        seeds: Sequence[int],
        is_balanced: bool,
        on_draw: Callable[[int, Floats], None] | None = None,
    ) -> None:
        if grower.model.splitter == "best" and (samples or grower.settings.max_features):
            grower = replace(grower, tests_levels=True)
        if samples:  # the draw applies the weights of the rows and of the classes
            grower = grower.with_settings(class_weight=None)
        self._grower, self._samples, self._seeds = grower, samples, seeds
        self._rows, self._n_rows = None if samples else rows, len(rows)
        self._is_balanced, self._on_draw = is_balanced, on_draw
        # Finishing a tree seldom needs its sample. If it does, that waits here for the tree.
        self._needs_sample = bool(is_balanced or grower.settings.costs or grower.ccp_alpha)
        self._growing: dict[int, Grower] = {}
        self._shared = grower.request(self._rows, self._n_rows)

    def request(self, index: int) -> Request:
        if self._needs_sample:
            grower = self._growing[index] = self._grower_of(index)
            return grower.request(self._rows, self._n_rows)
        target, sampling = self._target_of(index), self._shared.sampling
        return self._shared._replace(
            target=target, sampling=sampling and sampling._replace(seed=self._seeds[index])
        )

    def finished(self, index: int, grown: Tree) -> tuple[Tree, FittedSettings]:
        grower = self._growing.pop(index) if self._needs_sample else self._grower
        return grower.pruned(grown), grower.settings

    def _target_of(self, index: int) -> Target:
        if not self._samples:
            return self._grower.target
        counts = self._samples.counts(index, self._seeds[index])
        if self._on_draw:
            self._on_draw(index, counts)
        return replace(self._grower.target, weights=counts)

    def _grower_of(self, index: int) -> Grower:
        grower = replace(self._grower, target=self._target_of(index), seed=self._seeds[index])
        if self._samples and self._is_balanced:
            grower = grower.with_class_weight("balanced", None)
        return grower.scaled_for_pruning(self._rows)
