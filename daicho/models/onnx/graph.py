"""Writes an ONNX graph, one operator at a time, with its weights quantised to bytes."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]

_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention", "QuickGelu", "RotaryEmbedding"}
_ROTATED_BLOCK = 32
_WEIGHT_LEVELS = 63  # seven bits: with eight, sums overflow on processors that have AVX2 but not VNNI


class Graph:
    """A value is known by its name. An array may stand wherever a value can, and becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._rotated: dict[str, str] = {}

    def constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def op(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        output, domain = f"value{len(self._nodes)}", "com.microsoft" if operator in _RUNTIME_OPERATORS else None
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def lookup(self, table: Floats, ids: str) -> str:
        """Rows of a large table, which is kept in eight bits with a scale for each row."""
        levels, scales = _quantised(table, 127)
        rows = self.op("Cast", self.op("Gather", levels, ids), to=TensorProto.FLOAT)
        return self.op("Mul", rows, self.op("Gather", scales, ids))

    def linear(self, x: str, weight: Floats, bias: Floats | None = None) -> str:
        """`x @ weight.T + bias` in integers.

        The runtime quantises `x` with one scale, so a few very large values would leave no precision for the rest.
        Rotating `x` and the weights alike spreads such values out, and leaves the product as it was. The largest come
        out of a feed-forward layer's wide middle, so there each token is also scaled by itself.
        """
        outputs, inputs = weight.shape
        block = math.gcd(inputs, _ROTATED_BLOCK)
        rotation = _hadamard(block)
        if x not in self._rotated:
            blocks = self.op("MatMul", self.op("Reshape", x, np.array([-1, block])), rotation)
            self._rotated[x] = self.op("Reshape", blocks, np.array([1, -1, inputs]))
        x = self._rotated[x]
        levels, scales = _quantised((weight.reshape(-1, block) @ rotation).reshape(weight.shape), _WEIGHT_LEVELS)
        if inputs > outputs:
            largest = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
            product = self.op("DynamicQuantizeMatMul", self.op("Div", x, largest), levels.T, scales.ravel())
            product = self.op("Mul", product, largest)
        else:
            product = self.op("DynamicQuantizeMatMul", x, levels.T, scales.ravel())
        return product if bias is None else self.op("Add", product, bias)

    def first_token(self, x: str) -> str:
        return self.op("Gather", x, np.array([0]), axis=1)

    def save(self, path: Path, output: str) -> None:
        """The weights go in a file beside the graph, which ONNX Runtime maps, and reads only where it is used."""
        used = {name for node in self._nodes for name in node.input}
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
            if name in used
        ]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        model = helper.make_model(
            helper.make_graph(self._nodes, path.stem, inputs, [result], self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )
        onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=16_384)


def _quantised(values: Floats, levels: int) -> tuple[NDArray[np.int8], Floats]:
    """Whole numbers from `-levels` to `levels`, and the scale of each run along the last axis."""
    scales = np.maximum(np.maximum(values.max(-1, keepdims=True), -values.min(-1, keepdims=True)), 1e-12) / levels
    scaled = values / scales
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def _hadamard(size: int) -> Floats:
    """The rotation that spreads each coordinate evenly over all. The size is a power of two."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return np.asarray(matrix / math.sqrt(size), np.float32)
