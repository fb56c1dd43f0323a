"""The two layouts of saved trees: plain arrays for one tree, and packed ones for any number."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.models.store.fields import State, narrowed, read_array
from fasttree.models.store.validation import check_tree, require_each
from fasttree.schema.columns import Columns
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import ARRAYS, STORED, Tree

# A share for each node and class is written out unless the tree exceeds both of these.
MAX_PLAIN_CLASSES = 32
MAX_PLAIN_SHARES = 100_000

_PLAIN = {each.name: ARRAYS[each.name] for each in fields(Tree) if each.name in ARRAYS}


def suits_plain_layout(tree: Tree) -> bool:
    return tree.n_values <= MAX_PLAIN_CLASSES or tree.node_count * tree.n_values <= MAX_PLAIN_SHARES


def plain_state(tree: Tree) -> State:
    """The public arrays of `tree_`, each of them flat."""
    copy = tree.replace()  # so that the tree does not keep them
    return {name: getattr(copy, name).ravel() for name in _PLAIN}


def read_plain(state: State, columns: Columns, n_classes: int) -> Tree:
    n_nodes, width = len(read_array(state, "feature", np.intp)), max(n_classes, 1)
    n_codes = len(read_array(state, "level_codes", np.int32))
    lengths = {"value": n_nodes * width, "level_offsets": n_nodes + 1}
    arrays = {
        name: read_array(
            state,
            name,
            array.dtype,
            n_codes if array.per == "level" else lengths.get(name, n_nodes),
        )
        for name, array in _PLAIN.items()
    }
    arrays["value"] = arrays["value"].reshape(n_nodes, 1, width)
    tree = Tree(**arrays, levels=dict(columns.levels) or None)
    check_tree(tree, columns, n_classes)
    # The tree stores less than was given; the rest must be what follows from it.
    for name in sorted(_PLAIN.keys() - {"value"}):
        is_same = _PLAIN[name].make(tree.replace()) == arrays[name]
        is_same |= arrays[name] != arrays[name]
        if not is_same.all() and _PLAIN[name].per == "level":
            raise ValueError(f"{name} holds a number out of range")
        require_each(is_same, f"has a wrong entry in {name}")
    return tree


def packed_state(trees: Sequence[Tree]) -> State:
    """The stored arrays of all the trees end to end, each in the smallest type that holds it."""
    parts = {name: [tree.stored[name] for tree in trees] for name in STORED}
    parts["node_counts"] = [np.array([tree.node_count for tree in trees])]
    sparse = [each for tree in trees if isinstance(each := tree.stored_values, ClassWeights)]
    if len(sparse) == len(trees):
        parts["leaf_n_classes"] = [np.diff(leaves.offsets) for leaves in sparse]
        parts["leaf_classes"] = [leaves.classes for leaves in sparse]
        parts["leaf_class_weights"] = [leaves.weights for leaves in sparse]
    else:
        parts["value"] = [tree.replace().values_at().ravel() for tree in trees]
    return {name: narrowed(np.concatenate(arrays)) for name, arrays in parts.items()}


def read_packed(state: State, columns: Columns, n_classes: int) -> list[Tree]:
    def by_tree(name: str, dtype: Any, counts: Any) -> list[NDArray[Any]]:
        ends = np.cumsum(counts, dtype=np.int64)
        return np.split(read_array(state, name, dtype, int(ends[-1])), ends[:-1])

    n_nodes = read_array(state, "node_counts", np.uint32).astype(np.int64)
    if not len(n_nodes) or not (n_nodes % 2).all():
        raise ValueError("there are no trees, or one has an impossible number of nodes")
    counts = {"node": n_nodes, "split": n_nodes // 2}
    n_levels = by_tree("n_levels", np.uint16, counts["split"])
    counts["level"] = np.array([each.sum() for each in n_levels], np.int64)
    stored = {
        name: by_tree(name, array.stored_as, counts[str(array.per)])
        for name, array in STORED.items()
    }
    values: list[Any]
    if "value" in state or not n_classes:
        width = max(n_classes, 1)
        values = [each.reshape(-1, width) for each in by_tree("value", np.float64, n_nodes * width)]
    else:
        sizes = by_tree("leaf_n_classes", np.uint16, (n_nodes + 1) // 2)
        offsets = [np.append(0, each).cumsum(dtype=np.intp) for each in sizes]
        n_entries = [each[-1] for each in offsets]
        classes = by_tree("leaf_classes", np.uint16, n_entries)
        weights = by_tree("leaf_class_weights", np.float64, n_entries)
        values = [
            ClassWeights(*rows, n_classes) for rows in zip(offsets, classes, weights, strict=True)
        ]

    trees, levels = [], dict(columns.levels) or None
    for index, own_values in enumerate(values):
        own = {name: arrays[index] for name, arrays in stored.items()}
        trees.append(Tree.from_stored(values=own_values, levels=levels, **own))
        try:
            check_tree(trees[-1], columns, n_classes)
        except ValueError as fault:
            raise ValueError(f"in tree {index}, {fault}") from None
    return trees
