"""The tree as an ONNX model: a `TreeEnsemble` finds the leaf, and tables give its answers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree._extras import require
from fasttree.data.schema import Column
from fasttree.export.outline import Outline
from fasttree.tree.flat import LEAF

if TYPE_CHECKING:
    from onnx import ModelProto

_ML = "ai.onnx.ml"
_LESS_OR_EQUAL, _MEMBER = 0, 6  # TreeEnsemble's modes


def onnx(model: Any) -> "ModelProto":
    """An `onnx.ModelProto` with the outputs `prediction` and, for a classifier, `probabilities`.

    Its input is the float64 matrix `X`. A model with text columns instead takes one vector for
    each column, under the column's name.
    """
    outline, graph = Outline(model), _Graph()
    matrix = _features(graph, outline.columns)
    found = graph.add("TreeEnsemble", matrix, domain=_ML, **_ensemble(outline))
    flat = graph.add("Reshape", found, graph.constant(np.array([-1])))
    leaf = graph.add("Cast", flat, to=graph.onnx.TensorProto.INT64)

    leaves = np.flatnonzero(outline.tree.children_left == LEAF)
    answers = [outline.prediction(node) for node in leaves.tolist()]
    is_text = isinstance(answers[0], str)
    graph.look_up("prediction", np.array(answers, object if is_text else None), leaf)
    if outline.classes:
        graph.look_up("probabilities", outline.tree.value[leaves, 0], leaf)
    return graph.finish()


class _Graph:
    """Collects inputs, operators and outputs, and names the values between them."""

    def __init__(self) -> None:
        self.onnx = require("onnx", "onnx")
        self.inputs: list[Any] = []
        self.nodes: list[Any] = []
        self.outputs: list[Any] = []

    def _declare(self, name: str, dtype: Any, shape: tuple[int, ...]) -> Any:
        helper = self.onnx.helper
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, element, ["rows", *shape])

    def input(self, name: str, dtype: Any, *shape: int) -> str:
        if name in ("", "prediction", "probabilities") or name.startswith("fasttree/"):
            raise ValueError(f"the ONNX model cannot have an input named {name!r}: rename it")
        self.inputs.append(self._declare(name, dtype, shape))
        return name

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"fasttree/{len(self.nodes)}"
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = self.onnx.numpy_helper.from_array(value)
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, array: NDArray[Any]) -> str:
        return self.add("Constant", value=array)

    def look_up(self, output: str, table: NDArray[Any], index: str) -> None:
        self.add("Gather", self.constant(table), index, output=output)
        self.outputs.append(self._declare(output, table.dtype, table.shape[1:]))

    def finish(self) -> "ModelProto":
        helper = self.onnx.helper
        return helper.make_model(
            helper.make_graph(self.nodes, "decision_tree", self.inputs, self.outputs),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5)],
            ir_version=10,  # the oldest that has these operators, so that more runtimes load it
            producer_name="fasttree",
        )


def _is_text(column: Column) -> bool:
    return any(isinstance(level, str) for level in column.levels)


def _features(graph: _Graph, columns: Sequence[Column]) -> str:
    """The matrix that the tree reads, where each level has become its code."""
    if any(map(_is_text, columns)):
        vectors = [graph.input(str(c.name), object if _is_text(c) else np.float64) for c in columns]
    else:
        matrix = graph.input("X", np.float64, len(columns))
        if not any(column.levels for column in columns):
            return matrix
        places = (graph.constant(np.array(place)) for place in range(len(columns)))
        vectors = [graph.add("Gather", matrix, place, axis=1) for place in places]
    axis = graph.constant(np.array([1]))
    coded = (
        _codes(graph, vector, column) if column.levels else vector
        for vector, column in zip(vectors, columns, strict=True)
    )
    return graph.add("Concat", *(graph.add("Unsqueeze", each, axis) for each in coded), axis=1)


def _codes(graph: _Graph, vector: str, column: Column) -> str:
    """Numbers are coded too, because ONNX Runtime's sets hold only whole ones."""
    keys = list(map(str if _is_text(column) else float, column.levels))
    if len(set(keys)) < len(keys):
        raise ValueError(f"ONNX cannot tell some levels of {column.name!r} apart: rename them")
    codes = graph.add(
        "LabelEncoder",
        vector,
        domain=_ML,
        keys_tensor=np.array(keys, object if _is_text(column) else np.float64),
        values_tensor=np.arange(len(keys), dtype=np.int64),
        default_tensor=np.array([-1], np.int64),
    )
    return graph.add("Cast", codes, to=graph.onnx.TensorProto.DOUBLE)


def _ensemble(outline: Outline) -> dict[str, Any]:
    """The attributes of one tree whose leaves hold their own numbers."""
    tree = outline.tree
    is_leaf = tree.children_left == LEAF
    position = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1
    splits, members = [], []
    for node in np.flatnonzero(~is_leaf).tolist():
        (left, right), (to_left, _) = outline.children(node), outline.sides(node)
        if to_left.is_categorical:
            members += [*sorted(to_left.codes), np.nan]
            yes, no = (right, left) if to_left.takes_missing else (left, right)
            splits.append((to_left.feature, _MEMBER, 0.0, False, yes, no))
        else:
            threshold = to_left.cut.threshold
            splits.append(
                (to_left.feature, _LESS_OR_EQUAL, threshold, to_left.takes_missing, left, right)
            )
    # A lone leaf is written as a split with that leaf on both sides.
    features, modes, thresholds, missing_is_true, if_true, if_false = map(
        list, zip(*splits or [(0, _LESS_OR_EQUAL, 0.0, False, 0, 0)], strict=True)
    )
    return {
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_featureids": features,
        "nodes_modes": np.array(modes, np.uint8),
        "nodes_splits": np.array(thresholds, np.float64),
        "nodes_missing_value_tracks_true": list(map(int, missing_is_true)),
        "nodes_truenodeids": position[if_true].tolist(),
        "nodes_trueleafs": is_leaf[if_true].astype(int).tolist(),
        "nodes_falsenodeids": position[if_false].tolist(),
        "nodes_falseleafs": is_leaf[if_false].astype(int).tolist(),
        "membership_values": np.array(members, np.float64) if members else None,
        "leaf_targetids": [0] * tree.n_leaves,
        "leaf_weights": np.arange(tree.n_leaves, dtype=np.float64),
    }
