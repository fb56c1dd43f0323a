"""Building an ONNX model, one operator at a time."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fasttree._extras import require

if TYPE_CHECKING:
    from onnx import ModelProto

ML = "ai.onnx.ml"


class Graph:
    """Collects inputs, operators and outputs, and names the values between them."""

    def __init__(self, output_names: tuple[str, ...]) -> None:
        self._onnx, self._output_names = require("onnx", "onnx"), output_names
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: DTypeLike, *shape: int) -> str:
        if name in ("", *self._output_names) or name.startswith("fasttree/"):
            raise ValueError(f"the ONNX model cannot have an input named {name!r}: rename it")
        self._inputs.append(self._declare(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, *shape: int) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._declare(name, dtype, shape))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"fasttree/{len(self._nodes)}"
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = self._onnx.numpy_helper.from_array(value)
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike, dtype: DTypeLike) -> str:
        """The type is always named: NumPy's default integer has 32 bits on some platforms."""
        return self.add("Constant", value=np.asarray(values, dtype))

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self.add("Cast", value, to=self._element(dtype))

    def column(self, matrix: str, index: int) -> str:
        return self.add("Gather", matrix, self.constant(index, np.int64), axis=1)

    def finish(self, name: str) -> "ModelProto":
        helper = self._onnx.helper
        return helper.make_model(
            helper.make_graph(self._nodes, name, self._inputs, self._outputs),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)],
            ir_version=10,  # the oldest that has these operators, so that more runtimes load it
            producer_name="fasttree",
        )

    def _element(self, dtype: DTypeLike) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _declare(self, name: str, dtype: DTypeLike, shape: tuple[int, ...]) -> Any:
        return self._onnx.helper.make_tensor_value_info(
            name, self._element(dtype), ["rows", *shape]
        )
