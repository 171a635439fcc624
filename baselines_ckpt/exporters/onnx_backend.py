"""Translate a policy to ONNX, in operators that are old enough for any runtime."""

from __future__ import annotations

from typing import TYPE_CHECKING, Sequence

import numpy as np

from .._version import __version__
from ..errors import CheckpointError, require
from ..network import heads
from ..network import operations as ops
from ..storage import atomic

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto

EXTRA = "onnx"

# Fixed, since the onnx library's defaults are often newer than what runtimes read.
_OPSET, _IR_VERSION = 13, 7
_MAX_BYTES = 2_000_000_000
_FEATURE_AXIS = np.array([1], np.int64)

_ACTIVATIONS = {
    "tanh": "Tanh",
    "relu": "Relu",
    "elu": "Elu",
    "selu": "Selu",
    "sigmoid": "Sigmoid",
    "softplus": "Softplus",
    "leaky_relu": "LeakyRelu",
}


def write(policy: ops.Policy, path: str, overwrite: bool) -> None:
    atomic.write(path, [serialise(policy)], overwrite=overwrite)


def serialise(policy: ops.Policy) -> bytes:
    return _Builder().model(policy).SerializeToString()


class _Builder:
    """Collects the nodes of a graph. A tensor is known by its name, as in ONNX itself."""

    def __init__(self) -> None:
        self.onnx = require("onnx", extra=EXTRA, purpose="exporting to ONNX")
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.constant_bytes = 0
        self.results: dict[str, str] = {}  # the tensor behind each output

    def model(self, policy: ops.Policy) -> ModelProto:
        helper = self.onnx.helper
        names = [port.name for port in policy.observation_inputs]
        obs = names[0] if len(names) == 1 else self.node("Concat", *names, axis=1)
        if policy.obs_dtype == "uint8":
            obs = self.node("Cast", obs, to=self.onnx.TensorProto.FLOAT)
        shared = self.run(policy.shared, obs)
        scores = self.run(policy.policy, shared)
        value = None if policy.value is None else self.run(policy.value, shared)
        self.results.update(self.head(policy, scores, value))
        for port in policy.outputs:
            self.nodes.append(helper.make_node("Identity", [self.results[port.name]], [port.name]))

        inputs = [self.declare(port) for port in policy.inputs]
        outputs = [self.declare(port) for port in policy.outputs]
        return helper.make_model(
            helper.make_graph(self.nodes, "policy", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="baselines_ckpt",
            producer_version=__version__,
            doc_string="\n".join(f"Assumes that {assumption}" for assumption in policy.assumptions),
        )

    def head(self, policy: ops.Policy, scores: str, value: str | None) -> dict[str, str]:
        """The head's outputs, from those of the policy branch and the value branch."""
        head = policy.head
        if isinstance(head, heads.Dueling):
            assert value is not None
            advantages = self.node("Sub", scores, self.node("ReduceMean", scores, axes=[1]))
            q = self.node("Add", value, advantages)
            return {"action": self.argmax(q), "q": q}
        if isinstance(head, heads.CategoricalWithQ):
            assert value is not None
            weighted = self.node("Mul", self.node("Softmax", scores, axis=1), value)
            expected = self.node("ReduceSum", weighted, _FEATURE_AXIS, keepdims=0)
            return {"action": self.argmax(scores), "logits": scores, "q": value, "value": expected}

        critic = {} if value is None else {"value": self.node("Squeeze", value, _FEATURE_AXIS)}
        if isinstance(head, heads.Categorical):
            return {"action": self.argmax(scores), "logits": scores, **critic}
        if isinstance(head, heads.MultiCategorical):
            choices = self.split(scores, head.sizes)
            actions = [self.node("ArgMax", choice, axis=1, keepdims=1) for choice in choices]
            return {"action": self.node("Concat", *actions, axis=1), "logits": scores, **critic}
        if isinstance(head, heads.Bernoulli):
            is_on = self.node("Greater", scores, np.float32(0))
            return {"action": self.node("Cast", is_on, to=self.onnx.TensorProto.INT64), "logits": scores, **critic}
        if isinstance(head, heads.SplitGaussian):
            mean, logstd = self.split(scores, [policy.width // 2] * 2)
            logstd = self.apply(ops.Clip(head.min_logstd, head.max_logstd), logstd)
            return {"action": self.run(policy.to_action, mean), "mean": mean, "logstd": logstd, **critic}
        if isinstance(head, heads.Gaussian):
            assert policy.logstd is not None
            logstd = self.node("Expand", self.constant("logstd", policy.logstd), self.node("Shape", scores))
            return {"action": self.run(policy.to_action, scores), "mean": scores, "logstd": logstd, **critic}
        if isinstance(head, heads.GaussianMean):
            return {"action": self.run(policy.to_action, scores), "mean": scores, **critic}
        if isinstance(head, heads.QValues):
            return {"action": self.argmax(scores), "q": scores}
        if isinstance(head, heads.Deterministic):
            return {"action": self.run(policy.to_action, scores)}
        raise NotImplementedError(f"the ONNX back end has no case for {head}")

    def run(self, operations: Sequence[ops.Operation], x: str) -> str:
        for operation in operations:
            x = self.apply(operation, x)
        return x

    def apply(self, op: ops.Operation, x: str) -> str:
        if isinstance(op, ops.Dense):
            return self.node("Gemm", x, *self.parameters(op), transB=1)
        if isinstance(op, ops.Conv):
            size = op.weight.shape[2:]
            return self.node("Conv", x, *self.parameters(op), kernel_shape=size, strides=op.strides, pads=op.pads)
        if isinstance(op, ops.MaxPool):
            return self.node("MaxPool", x, kernel_shape=op.size, strides=op.strides, pads=op.pads)
        if isinstance(op, ops.LayerNorm):
            return self.layer_norm(op, x)
        if isinstance(op, ops.Activation):
            if op.function == "silu":  # which this opset lacks
                return self.node("Mul", x, self.node("Sigmoid", x))
            attributes = {} if op.slope is None else {"alpha": op.slope}
            return self.node(_ACTIVATIONS[op.function], x, **attributes)
        if isinstance(op, ops.Arithmetic):
            operator = {"matmul": "MatMul", "minimum": "Min", "maximum": "Max"}.get(op.operator, op.operator.title())
            return self.node(operator, x, self.constant(op.name, op.operand))
        if isinstance(op, ops.Expectation):
            logits = self.node("Reshape", x, np.array([0, -1, len(op.support)], np.int64))
            return self.node("MatMul", self.node("Softmax", logits, axis=2), op.support)
        if isinstance(op, ops.Clip):
            return self.node("Clip", x, np.float32(op.low), np.float32(op.high))
        if isinstance(op, ops.OneHot):
            return self.node("OneHot", x, np.int64(op.depth), np.array([0, 1], np.float32))
        if isinstance(op, ops.MultiOneHot):
            choices = [self.node("Gather", x, np.int64(index), axis=1) for index in range(len(op.depths))]
            encoded = [self.apply(ops.OneHot(depth), choice) for depth, choice in zip(op.depths, choices)]
            return self.node("Concat", *encoded, axis=1)
        if isinstance(op, ops.MoveChannels):
            return self.node("Transpose", x, perm=[0, 3, 1, 2] if op.first else [0, 2, 3, 1])
        if isinstance(op, ops.Flatten):
            return self.node("Flatten", x)
        if isinstance(op, ops.Residual):
            return self.node("Add", self.run(op.operations, x), x)
        return self.lstm(op, x)

    def layer_norm(self, op: ops.LayerNorm, x: str) -> str:
        centred = self.node("Sub", x, self.node("ReduceMean", x, axes=[1]))
        variance = self.node("ReduceMean", self.node("Mul", centred, centred), axes=[1])
        std = self.node("Sqrt", self.node("Add", variance, np.float32(op.epsilon)))
        weight, bias = self.parameters(op)
        standardised = self.node("Div", centred, std)
        return self.node("Add", self.node("Mul", standardised, weight), bias)

    def lstm(self, op: ops.Lstm, x: str) -> str:
        kept = self.node("Unsqueeze", self.node("Sub", np.float32(1), "mask"), _FEATURE_AXIS)
        cell, hidden = self.split(self.node("Mul", "state", kept), [op.size] * 2)
        from_input = self.apply(op.from_input, x)
        if op.norms:
            from_input = self.layer_norm(op.norms.input, from_input)
        from_hidden = self.apply(op.from_hidden, hidden)
        if op.norms:
            from_hidden = self.layer_norm(op.norms.hidden, from_hidden)

        *gates, candidate = self.split(self.node("Add", from_input, from_hidden), [op.size] * 4)
        input_gate, forget_gate, output_gate = [self.node("Sigmoid", gate) for gate in gates]
        remembered = self.node("Mul", forget_gate, cell)
        written = self.node("Mul", input_gate, self.node("Tanh", candidate))
        cell = self.node("Add", remembered, written)
        shown = self.layer_norm(op.norms.cell, cell) if op.norms else cell
        hidden = self.node("Mul", output_gate, self.node("Tanh", shown))
        self.results["next_state"] = self.node("Concat", cell, hidden, axis=1)
        return hidden

    def argmax(self, x: str) -> str:
        return self.node("ArgMax", x, axis=1, keepdims=0)

    def split(self, x: str, sizes: Sequence[int]) -> list[str]:
        outputs = [f"Split_{len(self.nodes)}_{part}" for part in range(len(sizes))]
        inputs = [x, self.constant("sizes", np.array(sizes, np.int64))]
        self.nodes.append(self.onnx.helper.make_node("Split", inputs, outputs, axis=1))
        return outputs

    def node(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: object) -> str:
        """Add a node, whose inputs are names or NumPy constants, and return the name of its output."""
        names = [value if isinstance(value, str) else self.constant("constant", value) for value in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def parameters(self, op: ops.Dense | ops.Conv | ops.LayerNorm) -> list[str]:
        scope = op.name.rstrip("/")
        names = [self.constant(f"{scope}/weight", op.weight)]
        if op.bias is not None:
            names.append(self.constant(f"{scope}/bias", op.bias))
        return names

    def constant(self, name: str, value: np.ndarray | np.generic) -> str:
        self.constant_bytes += value.nbytes
        if self.constant_bytes > _MAX_BYTES:
            raise CheckpointError("an ONNX file holds at most 2 GB of weights; export this policy to .pt2")
        name = f"{name}_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def declare(self, port: heads.Port) -> ValueInfoProto:
        element_type = self.onnx.numpy_helper.from_array(np.zeros((), port.dtype)).data_type
        return self.onnx.helper.make_tensor_value_info(port.name, element_type, ["batch", *port.shape])
