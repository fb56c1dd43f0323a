"""The memory that this process has, and refusing forests that cannot fit in it."""

import copy
import mmap
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fasttree._wording import counted, names_flags, option
from fasttree.harness.arguments import Arguments
from fasttree.harness.execution.algorithms import is_native_forest
from fasttree.harness.experiment import Experiment
from fasttree.harness.fitting import make_learners
from fasttree.harness.tables import TypedColumns
from fasttree.splits.rules import NO_RULES
from fasttree.splits.split import Split

_NODE_BYTES = 20
_ADVISED_SHARE = 0.5  # of the free memory; growing and predicting need room too


def free_memory() -> int | None:
    """What the process may still take, by the machine's, the container's and its own limits."""
    mapped = resident = data = 0
    with suppress(OSError):
        pages = Path("/proc/self/statm").read_text().split()
        mapped, resident, data = (int(pages[at]) * mmap.PAGESIZE for at in (0, 1, 5))
    limits = []  # each with what counts against it already
    with suppress(AttributeError, ValueError, OSError):
        limits.append((mmap.PAGESIZE * os.sysconf("SC_PHYS_PAGES"), resident))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(ValueError, OSError):
            limits.append((int(Path("/sys/fs/cgroup", name).read_text()), resident))
    with suppress(ImportError):
        import resource

        for kind, used in (resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data):
            limits.append((resource.getrlimit(kind)[0], used))
    return min((max(0, limit - used) for limit, used in limits if limit > 0), default=None)


def check_forests_fit(
    experiment: Experiment, given: Arguments, features: TypedColumns | None, split: Split | None
) -> None:
    """The forests of a `split` live one at a time. Those of all rows, for None, are all kept.

    Only the data can tell how large a tree gets. So if trees with a leaf for each row would not
    fit, one tree is grown to see.
    """
    forests = {name: each for name, each in experiment.algorithms.items() if is_native_forest(each)}
    if not forests or (free := free_memory()) is None:
        return
    train = None if split is None else split.train()
    n_rows = len(experiment.target.values if train is None else train)
    if sum(int(each.n_estimators) for each in forests.values()) * 2 * n_rows * _NODE_BYTES <= free:
        return
    samples = replace(experiment, algorithms={n: _of_one_tree(f) for n, f in forests.items()})
    for name, learner in make_learners(samples, given, features, NO_RULES):
        n_nodes = learner.fit(train, None).model.trees_[0].node_count
        n_trees = int(forests[name].n_estimators)
        if (needed := n_trees * n_nodes * _NODE_BYTES) > free:
            raise ValueError(
                f"{name} would take about {_size(needed)} of memory, for "
                f"{counted(n_trees, 'tree')} of {counted(n_nodes, 'node')}, and {_size(free)} are "
                f"free{_advice(n_trees, n_nodes, free)}"
            )
        free -= needed if train is None else 0


def _of_one_tree(forest: Any) -> Any:
    """With a seed of its own, since a generator that it shared with the forest would move on."""
    forest = copy.copy(forest)
    vars(forest).update(n_estimators=1, oob_score=False, verbose=0, random_state=0)
    return forest


def _advice(n_trees: int, n_nodes: int, free: int) -> str:
    """Settings of which each alone makes the forest fit."""
    affordable = int(free * _ADVISED_SHARE / _NODE_BYTES)  # nodes
    ways = []
    if fewer := affordable // n_nodes:
        asked = f"{option('forest')} " if names_flags() else ""  # a size curve has one unasked
        ways.append(f"fewer trees, with {asked}{option('n_estimators', fewer, flag='trees')}")
    if (n_leaves := affordable // (2 * n_trees)) >= 2:
        as_flag = option("forest_with", f"max-leaf-nodes={n_leaves}")
        limit = as_flag if names_flags() else option("max_leaf_nodes", n_leaves)
        ways.append(f"smaller trees, with {limit}")
    return f"; grow {', or '.join(ways)}" if ways else ""


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.1f} MB"
