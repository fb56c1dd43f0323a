"""The memory that this process has, and refusing forests that cannot fit in it."""

import mmap
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fasttree._wording import counted, names_flags, option
from fasttree.harness.arguments import Arguments
from fasttree.harness.execution.algorithms import is_native_forest
from fasttree.harness.experiment import Experiment
from fasttree.harness.fitting import make_learners
from fasttree.partitioned.cells import TypedColumns
from fasttree.splits.rules import NO_RULES
from fasttree.splits.split import Split
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import Tree

_NODE_BYTES = 20
_INNER_BYTES = 10  # more, where the splits keep their own statistics
_CLASS_BYTES = 6  # for each class of a leaf after its first
_MOST_BYTES = {False: _NODE_BYTES, True: 130}  # of a node; by whether splits test sums of columns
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
    most = sum(int(each.n_estimators) * _MOST_BYTES[each._has_sums] for each in forests.values())
    if most * 2 * n_rows <= free:
        return
    samples = replace(experiment, algorithms={n: f._sample(n_rows) for n, f in forests.items()})
    for name, learner in make_learners(samples, given, features, NO_RULES):
        tree, n_trees = learner.fit(train, None).model.trees_[0], int(forests[name].n_estimators)
        if (needed := n_trees * tree_bytes(tree)) > free:
            raise ValueError(
                f"{name} would take about {_size(needed)} of memory, for "
                f"{counted(n_trees, 'tree')} of {counted(tree.node_count, 'node')}, and "
                f"{_size(free)} are free{_advice(n_trees, tree, free)}"
            )
        free -= needed if train is None else 0


def tree_bytes(tree: Tree) -> int:
    """About what it takes in a forest."""
    n_bytes = tree.node_count * _NODE_BYTES + sum(array.nbytes for array in tree.sums or ())
    if tree.slopes:
        n_bytes += tree.node_count * _INNER_BYTES + tree.slopes.by_split.nbytes
    elif tree.sums and isinstance(leaves := tree.stored_values, ClassWeights):
        n_bytes += (len(leaves.classes) - tree.n_leaves) * _CLASS_BYTES  # its leaves may be large
    return n_bytes


def _advice(n_trees: int, tree: Tree, free: int) -> str:
    """Settings of which each alone makes the forest fit."""
    affordable, ways = int(free * _ADVISED_SHARE), []
    if fewer := affordable // tree_bytes(tree):
        asked = f"{option('forest')} " if names_flags() else ""  # a size curve has one unasked
        ways.append(f"fewer trees, with {asked}{option('n_estimators', fewer, flag='trees')}")
    if (n_leaves := affordable // (2 * n_trees * _MOST_BYTES[bool(tree.sums)])) >= 2:
        name, size = "max_leaf_nodes", n_leaves
        if tree.sums:  # an oblique forest has no limit on the leaves
            name, size = "max_depth", n_leaves.bit_length() - 1
        as_flag = option("forest_with", f"{name.replace('_', '-')}={size}")
        ways.append(f"smaller trees, with {as_flag if names_flags() else option(name, size)}")
    return f"; grow {', or '.join(ways)}" if ways else ""


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.1f} MB"
