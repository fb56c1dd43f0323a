"""A tree or forest as an ONNX model: a `TreeEnsemble` finds the leaves, and tables give answers."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree._tolerances import WEIGHT_TIE
from fasttree.export import spelling
from fasttree.export.inputs import Input, inputs_of
from fasttree.export.onnx_builder import ML, Graph
from fasttree.export.onnx_sums import formula_values, sum_columns
from fasttree.export.outline import Outline, TreeOutline
from fasttree.export.outputs import OutputKind, leaf_values, positive_index
from fasttree.export.split_table import SplitTable
from fasttree.export.sums import Sum, formula_at
from fasttree.schema.columns import Column

if TYPE_CHECKING:
    from onnx import ModelProto

_LESS_OR_EQUAL, _MEMBER = 0, 6  # TreeEnsemble's modes
_NO_LEVEL = -1
_OUTPUTS = {
    "label": ("prediction", "probabilities"),
    "probability": ("probability",),
    "leaf": ("leaf",),
}
_MAX_BYTES = 2**31 - 2**24  # a protocol buffer holds 2 GB
_BYTES_PER_SPLIT = 48


def onnx(model: Any, output: OutputKind = "label", *, positive: Any = None) -> "ModelProto":
    """Turns a tree or a forest into an ONNX model, for ONNX Runtime 1.24.3 or later.

    The input is the float64 matrix `X`. If any level is text, there is instead one vector for each
    column, under its name: strings for such columns, and float64 for the rest. A missing number is
    NaN, and missing text any string that is no level. A date is microseconds since 1970 in UTC, or
    text if it was taken as a category; a time of day is hours, and a duration seconds.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest, but not an oblique forest.
    output : {"label", "probability", "leaf"}, default="label"
        What `predict` gives, the probability of the class `positive`, or what `apply` gives.
    positive : label, default=None
        For "probability". None takes the model's `positive_`, or the last of more than two classes.

    Returns
    -------
    onnx.ModelProto
        It uses `TreeEnsemble` of ML opset 5. "label" gives the outputs `prediction` and, for a
        classifier, `probabilities` in the order of `classes_`. The other two give one output of
        their own name.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> [output.name for output in ft.export.onnx(model).graph.output]
    ['prediction', 'probabilities']
    """
    outline = Outline(model)
    if outline.is_oblique:
        raise ValueError("ONNX is not supported for an oblique forest; export it to Python")
    wanted, graph = positive_index(outline, output, positive), Graph(_OUTPUTS[output])
    matrix = _features(graph, outline.columns, inputs_of(outline))
    if output == "leaf":
        trees = list(outline.trees())
        leaves = _find(graph, matrix, trees, [each.tree.leaf_nodes for each in trees])
        if outline.is_forest:
            graph.output("leaf", leaves, np.int64, len(trees))
        else:
            graph.output("leaf", graph.column(leaves, 0), np.int64)
    elif not outline.is_forest and model.tree_.formulas:
        _answer_by_formulas(graph, matrix, next(outline.trees()))
    else:
        _answer(graph, matrix, outline, wanted if output == "probability" else None)
    return graph.finish("random_forest" if outline.is_forest else "decision_tree")


def _answer(graph: Graph, matrix: str, outline: Outline, positive: int | None) -> None:
    """Adds the outputs: `positive`'s probability, or else the prediction and all probabilities."""
    trees = list(outline.trees())
    table, table_rows = _distinct_values(trees, positive)
    found, values = _find(graph, matrix, trees, table_rows), graph.constant(table, np.float64)
    # One tree after another, so that the sum rounds as the forest's own does.
    parts = (graph.add("Gather", values, graph.column(found, k)) for k in range(len(trees)))
    means = reduce(lambda total, part: graph.add("Add", total, part), parts)
    if outline.is_forest:
        means = graph.add("Div", means, graph.constant(len(trees), np.float64))
    if positive is not None or not outline.classes:
        name = "prediction" if positive is None else "probability"
        graph.output(name, graph.column(means, 0), np.float64)
        return
    dtype = _label_type(outline.classes)
    order = outline.costs.preference if outline.costs else range(len(outline.classes))
    labels = graph.constant([outline.classes[k] for k in order], dtype)
    graph.output("prediction", graph.add("Gather", labels, _decide(graph, means, outline)), dtype)
    graph.output("probabilities", means, np.float64, len(outline.classes))


def _answer_by_formulas(graph: Graph, matrix: str, outline: TreeOutline) -> None:
    tree = outline.tree
    formulas = [own for leaf in tree.leaf_nodes if (own := formula_at(tree, outline.columns, leaf))]
    chosen = graph.column(_find(graph, matrix, [outline], [range(len(formulas))]), 0)
    graph.output("prediction", formula_values(graph, matrix, formulas, chosen), np.float64)


def _label_type(classes: Sequence[Any]) -> type:
    if type(classes[0]) is int:
        return np.uint64 if classes[-1] >= 2**63 else np.int64
    return object if isinstance(classes[0], str) else type(classes[0])


def _distinct_values(
    trees: Sequence[TreeOutline], positive: int | None
) -> tuple[NDArray[np.float64], list[list[int]]]:
    """A table of the leaves' values without repeats, and each tree's leaves as rows of it."""
    rows: dict[bytes, int] = {}
    table_rows: list[list[int]] = []
    n_bytes = _BYTES_PER_SPLIT * sum(each.tree.n_leaves for each in trees)
    for tree in trees:
        table_rows.append([])
        for values in leaf_values(tree):
            values = values if positive is None else values[:, [positive]]
            table_rows[-1] += [rows.setdefault(row.tobytes(), len(rows)) for row in values]
            if n_bytes + len(rows) * values[0].nbytes > _MAX_BYTES:
                raise ValueError("this model needs more than the 2 GB that an ONNX file can hold")
    return np.frombuffer(b"".join(rows)).reshape(len(rows), -1), table_rows


def _decide(graph: Graph, probabilities: str, outline: Outline) -> str:
    """The index of the likeliest class, or the cheapest one's place in the costs' `preference`."""
    axes, tie = graph.constant([1], np.int64), graph.constant(WEIGHT_TIE, np.float64)
    if outline.costs:
        by_actual = outline.costs.expected(np.eye(len(outline.classes)))
        matrix = graph.constant(by_actual[:, outline.costs.preference], np.float64)
        costs = graph.add("MatMul", probabilities, matrix)
        margin = graph.add("Mul", graph.add("ReduceMax", costs, axes), tie)
        enough = graph.add("Add", graph.add("ReduceMin", costs, axes), margin)
        is_best = graph.add("LessOrEqual", costs, enough)
    else:
        enough = graph.add("Sub", graph.add("ReduceMax", probabilities, axes), tie)
        is_best = graph.add("GreaterOrEqual", probabilities, enough)
    return graph.add("ArgMax", graph.cast(is_best, np.int32), axis=1, keepdims=0)


def _is_text(column: Column) -> bool:
    return any(isinstance(level, str) for level in column.levels)


def _features(graph: Graph, columns: Sequence[Column], inputs: dict[int, Input]) -> str:
    """The matrix that the trees read, where each level has become its code."""
    if any(map(_is_text, columns)):
        vectors = [graph.input(str(c.name), object if _is_text(c) else np.float64) for c in columns]
    else:
        matrix = graph.input("X", np.float64, len(columns))
        if not any(each.column.levels or each.missing_values for each in inputs.values()):
            return matrix
        vectors = [graph.column(matrix, index) for index in range(len(columns))]
    for index, column in enumerate(columns):
        source = inputs.get(index)
        if source and column.levels:
            vectors[index] = _encode(graph, vectors[index], _codes(source), _is_text(column))
        elif _is_text(column):  # no split reads it, but the matrix holds only numbers
            vectors[index] = _encode(graph, vectors[index], {"": 0}, is_text=True)
        for number in _missing_numbers(source) if source else ():
            is_missing = graph.add("Equal", vectors[index], graph.constant(number, np.float64))
            nan = graph.constant(np.nan, np.float64)
            vectors[index] = graph.add("Where", is_missing, nan, vectors[index])
    axis = graph.constant([1], np.int64)
    return graph.add("Concat", *(graph.add("Unsqueeze", each, axis) for each in vectors), axis=1)


def _missing_numbers(source: Input) -> list[float]:
    """What must become NaN. Ranks are compared, so `_NO_LEVEL` would pass for the lowest."""
    return [_NO_LEVEL] if source.column.kind == "ordinal" else source.missing_values


def _codes(source: Input) -> dict[Any, int]:
    """Each level's code. Numbers are coded too, as ONNX Runtime's sets hold only whole ones."""
    column = source.column
    keys = map(str if _is_text(column) else float, column.levels)
    codes: dict[Any, int] = {key: code for code, key in enumerate(keys)}
    if len(codes) < len(column.levels):
        raise ValueError(f"ONNX cannot tell some levels of {column.name!r} apart: rename them")
    if _is_text(column):
        for code in range(len(column.levels)):
            for text in _other_spellings(source, code):
                codes.setdefault(text, code)
    return codes


def _other_spellings(source: Input, code: int) -> Iterator[str]:
    """How a level prints once pandas or DuckDB has loaded it from the file."""
    for text in () if code in source.twins else source.texts(code):
        yield from (text, text.strip())
        if source.column.is_padded:
            yield from (f" {text}", f"{text} ", f" {text} ")
    for value in source.values(code):
        if source.value_type in ("boolean", "number"):
            yield from (str(value), str(value).lower(), str(float(value)))
            yield spelling.number(float(value))
        elif source.value_type == "date":
            moment = np.datetime64(int(value), "us").item()
            yield from (str(moment), f"{moment}+00:00", str(moment).removesuffix(" 00:00:00"))


def _encode(graph: Graph, vector: str, codes: dict[Any, int], is_text: bool) -> str:
    found = graph.add(
        "LabelEncoder",
        vector,
        domain=ML,
        keys_tensor=np.array(list(codes), object if is_text else np.float64),
        values_tensor=np.array(list(codes.values()), np.int64),
        default_tensor=np.array([_NO_LEVEL], np.int64),
    )
    return graph.cast(found, np.float64)


def _find(graph: Graph, matrix: str, trees: Sequence[TreeOutline], numbers: Sequence[Any]) -> str:
    """For each row and tree, the item of `numbers` that belongs to the row's leaf."""
    parts, roots, weights, n_splits, n_leaves = [], [], [], 0, 0
    sums: dict[Sum, int] = {}
    for each, own in zip(trees, numbers, strict=True):
        parts.append(_tree_attributes(each, n_splits, n_leaves, sums))
        roots.append(n_splits)
        weights.append(np.repeat(own, 2) if len(own) == 1 else own)
        n_splits += len(weights[-1]) - 1
        n_leaves += len(weights[-1])
    if sums:
        matrix = graph.add("Concat", matrix, sum_columns(graph, matrix, list(sums)), axis=1)
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    tensors = ("nodes_modes", "nodes_splits", "membership_values")
    found = graph.add(
        "TreeEnsemble",
        matrix,
        domain=ML,
        n_targets=len(trees),
        tree_roots=roots,
        leaf_targetids=[k for k, own in enumerate(weights) for _ in own],
        leaf_weights=np.concatenate(weights, dtype=np.float64),
        **{
            name: array if name in tensors else array.astype(np.int64).tolist()
            for name, array in joined.items()
            if len(array)
        },
    )
    return graph.cast(found, np.int64)


def _tree_attributes(
    outline: TreeOutline, first_split: int, first_leaf: int, sums: dict[Sum, int]
) -> dict[str, NDArray[Any]]:
    """One tree's part of the ensemble, whose splits and leaves are numbered apart.

    Each new sum is one more column, and is numbered in `sums`.
    """
    tree = outline.tree
    splits, is_leaf = SplitTable(tree), ~tree.is_split
    features = splits.features.copy()
    for split, node in enumerate(tree.split_nodes.tolist() if tree.sums else ()):
        if tested := outline.sum(node):
            features[split] += sums.setdefault(tested, len(sums))
    # A set holds the levels that go the other way than missing values.
    is_swapped = splits.is_categorical & splits.missing_go_left
    if_true = np.where(is_swapped, splits.right, splits.left)
    if_false = np.where(is_swapped, splits.left, splits.right)
    nodes = {
        "nodes_featureids": features,
        "nodes_modes": np.where(splits.is_categorical, _MEMBER, _LESS_OR_EQUAL).astype(np.uint8),
        "nodes_splits": np.where(splits.is_categorical, 0.0, splits.thresholds),
        "nodes_missing_value_tracks_true": splits.missing_go_left & ~splits.is_categorical,
    }
    if tree.node_count == 1:
        # A root must be a split, and ONNX Runtime 1.23 misreads one leaf on both of its sides.
        nodes = {name: np.zeros(1, array.dtype) for name, array in nodes.items()}
        is_leaf, if_true, if_false = np.array([False, True, True]), np.array([1]), np.array([2])
    numbers = (
        np.where(is_leaf, is_leaf.cumsum() + first_leaf, (~is_leaf).cumsum() + first_split) - 1
    )
    members = [item for codes in splits.level_sets().values() for item in (*codes, np.nan)]
    return nodes | {
        "nodes_truenodeids": numbers[if_true],
        "nodes_trueleafs": is_leaf[if_true],
        "nodes_falsenodeids": numbers[if_false],
        "nodes_falseleafs": is_leaf[if_false],
        "membership_values": np.array(members, np.float64),
    }
