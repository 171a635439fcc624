"""Translate a network to ONNX, in operators that are old enough for any runtime."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from .._version import __version__
from ..errors import CheckpointError, require
from . import network as net

# Fixed, since the onnx library's defaults are often newer than what runtimes read.
_OPSET, _IR_VERSION = 13, 7


def serialise(network: net.Network) -> bytes:
    onnx = require("onnx", extra="onnx", purpose="exporting to ONNX")
    graph = _Graph(onnx)
    results = graph.outputs(network)
    for name in network.outputs:
        graph.nodes.append(onnx.helper.make_node("Identity", [results[name]], [name]))

    def declare(name: str, dtype: str, shape: Sequence[int]) -> Any:
        element = onnx.numpy_helper.from_array(np.zeros((), dtype)).data_type
        return onnx.helper.make_tensor_value_info(name, element, ["batch", *shape])

    inputs = [declare("obs", network.obs_dtype, network.obs_shape)]
    if network.state_size:
        inputs += [declare("state", "float32", [network.state_size]), declare("mask", "float32", [])]
    shapes = {"value": [], "next_state": [network.state_size]}
    outputs = [declare(name, "float32", shapes.get(name, [network.width])) for name in network.outputs]
    if network.head not in ("gaussian", "deterministic"):
        outputs[0] = declare("action", "int64", [])

    if sum(len(constant.raw_data) for constant in graph.constants) > 2_000_000_000:
        raise CheckpointError("an ONNX file holds at most 2 GB of weights; export this policy to .pt2")
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "policy", inputs, outputs, graph.constants),
        opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="baselines_ckpt",
        producer_version=__version__,
        doc_string="\n".join(f"Assumes that {assumption}" for assumption in network.assumptions),
    )
    return model.SerializeToString()


class _Graph:
    def __init__(self, onnx: Any) -> None:
        self.onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.next_state = ""

    def outputs(self, network: net.Network) -> dict[str, str]:
        obs = "obs" if network.obs_dtype != "uint8" else self.op("Cast", "obs", to=self.onnx.TensorProto.FLOAT)
        shared = self.run(network.shared, obs)
        head = self.run(network.policy, shared)
        value = self.run(network.value, shared) if network.value is not None else ""
        results = {"next_state": self.next_state}
        if network.head == "dueling":
            head = self.op("Add", value, self.op("Sub", head, self.op("ReduceMean", head, axes=[1])))
        elif network.head == "acer":
            results["q"] = value
            weighted = self.op("Mul", self.op("Softmax", head, axis=1), value)
            results["value"] = self.op("ReduceSum", weighted, np.array([1], np.int64), keepdims=0)
        elif value:
            results["value"] = self.op("Squeeze", value, np.array([1], np.int64))
        if network.logstd is not None:
            results["logstd"] = self.op("Expand", self.constant("logstd", network.logstd), self.op("Shape", head))
        continuous = network.head in ("gaussian", "deterministic")
        action = head if continuous else self.op("ArgMax", head, axis=1, keepdims=0)
        return {"action": action, "logits": head, "mean": head, "q": head, **results}

    def run(self, layers: Sequence[Any], x: str) -> str:
        for layer in layers:
            x = self.apply(layer, x)
        return x

    def apply(self, layer: Any, x: str) -> str:
        if isinstance(layer, net.Dense):
            return self.op("Gemm", x, *self.parameters(layer), transB=1)
        if isinstance(layer, net.Conv):
            window = {"kernel_shape": layer.weight.shape[2:], "strides": layer.strides, "pads": layer.pads}
            return self.op("Conv", x, *self.parameters(layer), **window)
        if isinstance(layer, net.MaxPool):
            return self.op("MaxPool", x, kernel_shape=layer.size, strides=layer.strides, pads=layer.pads)
        if isinstance(layer, net.LayerNorm):
            centred = self.op("Sub", x, self.op("ReduceMean", x, axes=[1]))
            variance = self.op("ReduceMean", self.op("Mul", centred, centred), axes=[1])
            std = self.op("Sqrt", self.op("Add", variance, np.float32(layer.epsilon)))
            weight, bias = self.parameters(layer)
            return self.op("Add", self.op("Mul", self.op("Div", centred, std), weight), bias)
        if isinstance(layer, net.Activation):
            slope = {} if layer.slope is None else {"alpha": layer.slope}
            return self.op(layer.function.title().replace("_", ""), x, **slope)
        if isinstance(layer, net.Arithmetic):
            return self.op(layer.operation.title(), x, self.constant(layer.name, layer.operand))
        if isinstance(layer, net.Clip):
            return self.op("Clip", x, np.float32(layer.low), np.float32(layer.high))
        if isinstance(layer, net.OneHot):
            return self.op("OneHot", x, np.int64(layer.depth), np.array([0, 1], np.float32))
        if isinstance(layer, net.MoveChannels):
            return self.op("Transpose", x, perm=[0, 3, 1, 2] if layer.first else [0, 2, 3, 1])
        if isinstance(layer, net.Flatten):
            return self.op("Flatten", x)
        if isinstance(layer, net.Residual):
            return self.op("Add", self.run(layer.layers, x), x)
        return self.lstm(layer, x)

    def lstm(self, layer: net.Lstm, x: str) -> str:
        kept = self.op("Unsqueeze", self.op("Sub", np.float32(1), "mask"), np.array([1], np.int64))
        cell, hidden = self.split(self.op("Mul", "state", kept), 2)
        gates = self.op("Add", self.run(layer.from_input, x), self.run(layer.from_hidden, hidden))
        *openings, candidate = self.split(gates, 4)
        write, keep, show = (self.op("Sigmoid", gate) for gate in openings)
        cell = self.op("Add", self.op("Mul", keep, cell), self.op("Mul", write, self.op("Tanh", candidate)))
        hidden = self.op("Mul", show, self.op("Tanh", self.run(layer.from_cell, cell)))
        self.next_state = self.op("Concat", cell, hidden, axis=1)
        return hidden

    def split(self, x: str, parts: int) -> list[str]:
        outputs = [f"Split_{len(self.nodes)}_{part}" for part in range(parts)]
        self.nodes.append(self.onnx.helper.make_node("Split", [x], outputs, axis=1))
        return outputs

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, whose inputs are names or NumPy constants, and return the name of its output."""
        names = [value if isinstance(value, str) else self.constant("constant", value) for value in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def parameters(self, layer: Any) -> list[str]:
        arrays = {"weight": layer.weight, "bias": layer.bias}
        scope = layer.name.rstrip("/")
        return [self.constant(f"{scope}/{name}", array) for name, array in arrays.items() if array is not None]

    def constant(self, name: str, value: Any) -> str:
        name = f"{name}_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name
