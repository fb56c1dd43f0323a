"""The two layouts of saved trees: plain arrays for one tree, and packed ones for any number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.models.store.fields import State, pack_array, read_array
from fasttree.models.store.linear import linear_state, read_linear
from fasttree.models.store.validation import check_tree, require_each
from fasttree.schema.columns import Columns
from fasttree.tree.class_weights import ClassWeights
from fasttree.tree.flat import ARRAYS, STORED, Tree
from fasttree.tree.from_leaves import with_sums

# A share for each node and class is written out unless the tree exceeds both of these.
MAX_PLAIN_CLASSES = 32
MAX_PLAIN_SHARES = 100_000

# Trees are packed in groups of at least so many nodes. Loading unpacks one group at a time.
_GROUP_NODES = 1 << 14
_STATISTICS = ("impurity", "n_node_samples", "weighted_n_node_samples")

_PLAIN = {each.name: ARRAYS[each.name] for each in fields(Tree) if each.name in ARRAYS}


def suits_plain_layout(tree: Tree) -> bool:
    return tree.n_values <= MAX_PLAIN_CLASSES or tree.node_count * tree.n_values <= MAX_PLAIN_SHARES


def plain_state(tree: Tree) -> State:
    """The public arrays of `tree_`, each of them flat."""
    copy = tree.replace()  # so that the tree does not keep them
    return {name: getattr(copy, name).ravel() for name in _PLAIN} | linear_state([tree])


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
    (linear,) = read_linear(state, [n_nodes], columns)
    tree = Tree(**arrays, **linear, levels=dict(columns.levels) or None)
    check_tree(tree, columns, n_classes)
    # The tree stores less than was given; the rest must be what follows from it.
    for name in sorted(_PLAIN.keys() - {"value"}):
        is_same = _PLAIN[name].make(tree.replace()) == arrays[name]
        is_same |= arrays[name] != arrays[name]
        if not is_same.all() and _PLAIN[name].per == "level":
            raise ValueError(f"{name} holds a number out of range")
        require_each(is_same, f"has a wrong entry in {name}")
    return tree


def packed_state(trees: Iterable[Tree], leaves_only: bool) -> list[State]:
    """The groups. With `leaves_only` they lack the statistics that follow from the leaves'."""
    groups, group, n_nodes = [], [], 0
    for tree in trees:
        group.append(tree)
        if (n_nodes := n_nodes + tree.node_count) >= _GROUP_NODES:
            groups.append(_group_state(group, leaves_only))
            group, n_nodes = [], 0
    return [*groups, _group_state(group, leaves_only)] if group else groups


def _group_state(trees: Sequence[Tree], leaves_only: bool) -> State:
    arrays = {name: np.concatenate([tree.stored[name] for tree in trees]) for name in STORED}
    arrays["node_counts"] = np.array([tree.node_count for tree in trees])
    kept = ~arrays["is_split"] if leaves_only else slice(None)
    arrays |= {name: arrays[name][kept] for name in _STATISTICS}
    sparse = [each for tree in trees if isinstance(each := tree.stored_values, ClassWeights)]
    if len(sparse) == len(trees):
        arrays["leaf_n_classes"] = np.concatenate([np.diff(leaves.offsets) for leaves in sparse])
        arrays["leaf_classes"] = np.concatenate([leaves.classes for leaves in sparse])
        arrays["leaf_class_weights"] = np.concatenate([leaves.weights for leaves in sparse])
    else:
        values = np.concatenate([tree.replace().values_at() for tree in trees])
        arrays["value"] = values[kept].ravel()
    above, threshold = arrays.pop("value_above"), arrays.pop("threshold")
    arrays |= split_values(arrays["value_below"], above, threshold) | linear_state(trees)
    return {name: pack_array(array) for name, array in arrays.items()}


def split_values(below: Floats, above: Floats, threshold: Floats) -> State:
    """What a group holds in place of the last two."""
    middle = _middle(below, above)
    return {"value_above_xor": _xor(above, below), "threshold_xor": _xor(threshold, middle)}


def _xor(numbers: NDArray[Any], guesses: NDArray[Any]) -> NDArray[np.int64]:
    """Where a guess is near, the leading bits are 0, and compress well."""
    return numbers.view(np.int64) ^ guesses.view(np.int64)


def _middle(below: NDArray[Any], above: NDArray[Any]) -> NDArray[Any]:
    """0 in place of NaN, whose bits differ between machines."""
    with np.errstate(all="ignore"):
        middle = below / 2 + above / 2
    return np.where(np.isnan(middle), 0.0, middle)


def read_packed(
    groups: list[State], leaves_only: bool, columns: Columns, n_classes: int
) -> Iterator[Tree]:
    """It empties `groups` as it goes, to free their memory."""
    if not groups:
        raise ValueError("there are no trees")
    groups.reverse()
    index, levels = 0, dict(columns.levels) or None
    while groups:
        for arguments in _read_group(groups.pop(), leaves_only, columns, n_classes):
            try:
                tree = Tree.from_stored(levels=levels, **arguments)
                check_tree(tree := with_sums(tree) if leaves_only else tree, columns, n_classes)
            except ValueError as fault:
                raise ValueError(f"in tree {index}, {fault}") from None
            yield tree
            index += 1


def _read_group(
    state: State, leaves_only: bool, columns: Columns, n_classes: int
) -> list[dict[str, Any]]:
    """Each tree's arguments of `Tree.from_stored`."""
    n_nodes = read_array(state, "node_counts", np.uint32).astype(np.int64)
    if not len(n_nodes) or not (n_nodes % 2).all():
        raise ValueError("there are no trees, or one has an impossible number of nodes")
    counts = {"node": n_nodes, "split": n_nodes // 2, "leaf": n_nodes // 2 + 1}

    def read(name: str, dtype: Any, per: str) -> NDArray[Any]:
        return read_array(state, name, dtype, int(counts[per].sum()))

    def by_tree(array: NDArray[Any], per: str) -> list[NDArray[Any]]:
        return np.split(array, counts[per].cumsum()[:-1])

    def read_for_nodes(name: str, dtype: Any, width: int = 1) -> NDArray[Any]:
        """As (nodes, width), with 0 for what was left out."""
        n_kept = int(counts["leaf" if leaves_only else "node"].sum())
        kept = read_array(state, name, dtype, n_kept * width).reshape(-1, width)
        if not leaves_only:
            return kept
        if np.count_nonzero(is_leaf := ~arrays["is_split"]) != n_kept:
            raise ValueError("the splits and leaves do not make one tree")
        whole = np.zeros((len(is_leaf), width), dtype)
        whole[is_leaf] = kept
        return whole

    arrays = {
        "is_split": read("is_split", bool, "node"),
        "n_levels": read("n_levels", "u2", "split"),
    }
    counts["level"] = np.array([each.sum() for each in by_tree(arrays["n_levels"], "split")], int)
    below = read("value_below", float, "split")
    above = _xor(read("value_above_xor", "i8", "split"), below).view(float)
    threshold = _xor(read("threshold_xor", "i8", "split"), _middle(below, above)).view(float)
    arrays |= {"value_below": below, "value_above": above, "threshold": threshold}
    for name, array in STORED.items():
        if name in _STATISTICS:
            arrays[name] = read_for_nodes(name, array.stored_as)[:, 0]
        elif name not in arrays:
            arrays[name] = read(name, array.stored_as, str(array.per))
    trees: dict[str, list[Any]] = {
        name: by_tree(arrays[name], str(array.per)) for name, array in STORED.items()
    }
    if not n_classes or ("value" in state and not leaves_only):
        trees["values"] = by_tree(read_for_nodes("value", float, max(n_classes, 1)), "node")
    else:
        sizes = by_tree(read("leaf_n_classes", "u2", "leaf"), "leaf")
        offsets = [np.append(0, each).cumsum(dtype=np.intp) for each in sizes]
        counts["class"] = np.array([each[-1] for each in offsets])
        classes = by_tree(read("leaf_classes", "u2", "class"), "class")
        weights = by_tree(read("leaf_class_weights", float, "class"), "class")
        rows = zip(offsets, classes, weights, strict=True)
        trees["values"] = [ClassWeights(*own, n_classes) for own in rows]
    linear = read_linear(state, n_nodes.tolist(), columns)
    each = zip(linear, *trees.values(), strict=True)
    return [parts | dict(zip(trees, own, strict=True)) for parts, *own in each]
