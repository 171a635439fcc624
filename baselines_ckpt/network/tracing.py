"""Read from a live graph what its weights cannot tell, so that a save can be exported with no flags.

The graph is peeled from the outputs back to the observation, one known layer at a time. Anything else on the way
marks the network as custom, whatever its variables are called. The facts are stored in saves, so keys and layer
kinds may be added but must never change their meaning:

    observation     {"shape": [...], "dtype": "..."}, without the batch
    vec_normalize   {"clip": ..., "epsilon": ...}, if a VecNormalize filters the observations
    action_bounds   [low, high], if they are finite
    head            "categorical", "gaussian", "q", "dueling" or "deterministic"
    scope           what the names of all the variables below start with
    shared          the layers that both branches start from, each as [kind, *arguments]
    policy, value   the branches; those of a dueling head give the advantages and the state's value
    logstd          a Gaussian head's variable
    custom          in place of the five above, the first thing that was not understood
"""

from __future__ import annotations

import itertools
from typing import Any, Iterator, Mapping

import numpy as np

#: What Baselines, tf.layers and tf.contrib.layers call the two variables of a layer.
WEIGHT_AND_BIAS = [("w", "b"), ("kernel", "bias"), ("weights", "biases")]

_ACTIVATIONS = ("Tanh", "Relu", "Elu", "Selu", "Sigmoid", "Softplus")
_SYNONYMS = {"AddV2": "Add", "BiasAdd": "Add", "VariableV2": "Variable", "VarHandleOp": "Variable"}
# An operation with another value for one of these attributes computes something else.
_PLAIN_ATTRIBUTES = {"transpose_a": False, "transpose_b": False, "data_format": b"NHWC", "dilations": [1, 1, 1, 1]}


# A pattern is (operation, *inputs), a constant, "$name" for a variable, "#name" for any single number, or another
# string for any tensor. A string that occurs twice stands for the same thing twice. "x" is the layer's input.
def _moments(x: Any) -> tuple[Any, Any]:
    mean = ("Mean", x, 1)
    return mean, ("Mean", ("SquaredDifference", x, mean), 1)


def _corrected_moments(x: Any) -> tuple[Any, Any]:
    """Recent TensorFlow takes out the rounding error of the mean."""
    mean = ("Mean", x, 1)
    centred = ("Sub", x, mean)
    return mean, ("Maximum", ("Sub", ("Mean", ("Square", centred), 1), ("Square", ("Mean", centred, 1))), 0)


def _layer_norm(moments: Any) -> Any:
    mean, variance = moments("x")
    factor = ("Mul", ("Rsqrt", ("Add", variance, 1e-12)), "$gamma")
    return ("Add", ("Mul", "x", factor), ("Sub", "$beta", ("Mul", mean, factor)))


def _lstm(moments: Any) -> tuple[Any, Any]:
    """The output and the next state. ``moments`` is None if there is no layer norm."""

    def norm(x: Any, letter: str) -> Any:
        if moments is None:
            return x
        mean, variance = moments(x)
        standardised = ("RealDiv", ("Sub", x, mean), ("Sqrt", ("Add", variance, 1e-5)))
        return ("Add", ("Mul", standardised, "$g" + letter), "$b" + letter)

    cell: Any
    hidden: Any
    cell, hidden = [("Mul", (f"Split {half}/2", 1, "state"), ("Sub", 1, "mask")) for half in range(2)]
    gates = ("Add", ("Add", norm(("MatMul", "x", "$wx"), "x"), norm(("MatMul", hidden, "$wh"), "h")), "$b")
    write, keep, show, news = [(f"Split {quarter}/4", 1, gates) for quarter in range(4)]
    cell = ("Add", ("Mul", ("Sigmoid", keep), cell), ("Mul", ("Sigmoid", write), ("Tanh", news)))
    hidden = ("Mul", ("Sigmoid", show), ("Tanh", norm(cell, "c")))
    return hidden, ("ConcatV2", cell, hidden, 1)


def _running_moments() -> Iterator[Any]:
    mean = ("RealDiv", "$runningsum", "$count")
    std = ("Sqrt", ("Maximum", ("Sub", ("RealDiv", "$runningsumsq", "$count"), ("Square", mean)), 1e-2))
    yield ("RealDiv", ("Sub", "x", mean), std)
    yield ("RealDiv", ("Sub", "x", mean), ("Add", std, 1e-8))  # ddpg's; std is at least 0.1, so this only rounds


_CATEGORICAL = ("ArgMax", ("Sub", "head", ("Log", ("Neg", ("Log", "noise")))), "#axis")
_MEAN_AND_LOGSTD = ("ConcatV2", "head", ("Add", ("Mul", "head", 0), "$logstd"), 1)
_GAUSSIAN = (
    "Add",
    ("Split 0/2", 1, _MEAN_AND_LOGSTD),
    ("Mul", ("Exp", ("Split 1/2", 1, _MEAN_AND_LOGSTD)), "noise"),
)
_DUELING = ("Add", "value", ("Sub", "policy", ("Mean", "policy", 1)))


class _Custom(Exception):
    """The graph holds something that is not a known layer."""


def describe(tensors: Mapping[str, Any], action_space: Any, normaliser: Any) -> dict[str, Any]:
    """The facts about the network between ``tensors["observation"]`` and the other tensors. Never raises."""
    facts: dict[str, Any] = {}
    try:
        observation = tensors["observation"]
        facts["observation"] = {"shape": observation.shape.as_list()[1:], "dtype": observation.dtype.name}
        if getattr(normaliser, "ob_rms", None) is not None:
            clip = min(float(normaliser.clipob), float(np.finfo(np.float32).max))  # JSON has no infinity
            facts["vec_normalize"] = {"clip": clip, "epsilon": float(normaliser.epsilon)}
        if hasattr(action_space, "high") and np.isfinite([action_space.low, action_space.high]).all():
            facts["action_bounds"] = [action_space.low.tolist(), action_space.high.tolist()]
        if "head" in tensors:
            facts.update(_Tracer(tensors).network())
    except _Custom as custom:
        facts["custom"] = str(custom)
    except Exception as error:  # an odd graph may cost the export, but never the save
        facts["custom"] = f"a graph that could not be read ({type(error).__name__})"
    return facts


class _Tracer:
    def __init__(self, tensors: Mapping[str, Any]) -> None:
        self.tensors = {key: _source(tensor) for key, tensor in tensors.items() if tensor is not None}

    def network(self) -> dict[str, Any]:
        head, action, value = self.tensors["head"], self.tensors["action"], self.tensors.get("value")
        facts: dict[str, Any]
        gaussian, dueling = _match(_GAUSSIAN, action, head=head), _match(_DUELING, head)
        if gaussian:
            facts = {"head": "gaussian", "logstd": _Name(gaussian["$logstd"].op.name)}
        elif _match(_CATEGORICAL, action, head=head):
            facts = {"head": "categorical"}
        elif action is head:
            facts, value = {"head": "deterministic"}, None  # ddpg's critic judges actions, not states
        elif value is not None or not _match(("ArgMax", "head", 1), action, head=head):
            raise _Custom("actions that are neither Discrete nor Gaussian")
        elif dueling:
            facts, head, value = {"head": "dueling"}, dueling["policy"], dueling["value"]
        else:
            facts = {"head": "q"}

        facts["policy"] = self.layers(head, self.tensors["observation"])
        facts["shared"] = []
        if value is not None:
            facts["value"] = self.layers(value, self.tensors["observation"])
            while facts["policy"] and facts["policy"][:1] == facts["value"][:1]:
                facts["shared"].append(facts["policy"].pop(0))
                del facts["value"][0]
        folders = [name.split("/")[:-1] for name in _names(list(facts.values()))]
        shared = itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*folders))
        scope = "".join(parts[0] + "/" for parts in shared)
        return {"scope": scope, **{key: _without(scope, fact) for key, fact in facts.items()}}

    def layers(self, output: Any, start: Any) -> list[Any]:
        layers: list[Any] = []
        while output is not start:
            layer, output = self.last_layer(output)
            layers.insert(0, layer)
        return layers

    def last_layer(self, output: Any) -> tuple[list[Any], Any]:
        """The layer that computes this tensor, and that layer's input."""
        for pattern, describe_layer in self.candidates():
            found = _match(pattern, output)
            if found:
                return describe_layer(found), found["x"]
        raise _Custom(f"the operation {_operation(output)}")

    def candidates(self) -> Iterator[tuple[Any, Any]]:
        """Pairs of a pattern and what makes a layer of its match. Each comes before those that it is a case of."""
        for weight, bias in WEIGHT_AND_BIAS:
            yield ("Add", ("MatMul", "x", "$" + weight), "$" + bias), lambda found: ["dense", _scope(found)]
            conv = ("Conv2D", "x", "$" + weight)
            for pattern in ("Add", conv, "$" + bias), ("Add", "$" + bias, conv):  # 0.1.5 has the bias first
                yield pattern, lambda found: ["conv", _scope(found), *_window(found["Conv2D"], "strides")]
        for name in _ACTIVATIONS:
            yield (name, "x"), lambda found, name=name: [name.lower()]
        yield ("LeakyRelu", "x"), lambda found: ["leaky_relu", found["LeakyRelu"].get_attr("alpha")]
        yield ("MaxPool", "x"), lambda found: ["max_pool", *_window(found["MaxPool"], "ksize", "strides")]
        yield ("RealDiv", "x", "#by"), lambda found: ["divide", found["#by"]]
        yield ("Maximum", ("Minimum", "x", "#high"), "#low"), lambda found: ["clip", found["#low"], found["#high"]]
        yield ("OneHot", "x", "#depth", 1, 0), lambda found: ["one_hot", found["#depth"]]
        for moments in _moments, _corrected_moments:
            yield _layer_norm(moments), lambda found: ["layer_norm", _scope(found)]
        for pattern in _running_moments():
            yield pattern, lambda found: ["running_moments", _scope(found)]
        for norm in None, _moments, _corrected_moments:
            yield _lstm(norm)[0], lambda found, norm=norm: self.lstm(found, norm)
        yield ("Add", "block", "x"), self.residual

    def lstm(self, found: dict[str, Any], moments: Any) -> list[Any]:
        inputs = {key: self.tensors.get(key) for key in ("state", "mask")}
        if not _match(_lstm(moments)[1], self.tensors["next_state"], **{**found, **inputs}):
            raise _Custom("a recurrent state that is not one LSTM's")
        return ["lnlstm" if moments else "lstm", _scope(found)]

    def residual(self, found: dict[str, Any]) -> list[Any]:
        try:
            return ["residual", self.layers(found["block"], found["x"])]
        except _Custom:
            raise _Custom("the operation Add") from None


def _source(tensor: Any) -> Any:
    """The earliest tensor that has the same numbers in the same order. Flattening is implied where it is needed."""
    while tensor.op.inputs:
        op = tensor.op
        before = op.inputs[1 if op.type == "Split" else 0]
        if op.type in ("Reshape", "Squeeze", "ExpandDims"):
            # A convolution's bias is stored as [1, n, 1, 1] and used as [1, 1, 1, n].
            same = tensor.shape.ndims < 4 or tensor.shape.as_list()[:3] == [1, 1, 1]
        elif op.type == "StridedSlice":
            same = tensor.shape.ndims == 1 and before.shape.as_list() == [*tensor.shape.as_list(), 1]
        elif op.type == "Cast":
            same = tensor.dtype.name in ("float32", "float64")
        else:
            same = op.type in ("Identity", "ReadVariableOp", "StopGradient", "Split") and len(op.outputs) == 1
        if not same:
            break
        tensor = before
    return tensor


def _operation(tensor: Any) -> str:
    op = tensor.op
    for attribute, plain in _PLAIN_ATTRIBUTES.items():
        if attribute in op.node_def.attr and op.get_attr(attribute) != plain:
            return f"{op.type} with {attribute} changed"
    return f"Split {tensor.value_index}/{len(op.outputs)}" if op.type == "Split" else _SYNONYMS.get(op.type, op.type)


def _number(tensor: Any) -> float | None:
    import tensorflow as tf

    if tensor.op.type != "Const" or tensor.shape.num_elements() != 1:
        return None
    return np.nan_to_num(tf.make_ndarray(tensor.op.get_attr("value"))).item()  # JSON has no infinity


def _match(pattern: Any, tensor: Any, **found: Any) -> dict[str, Any] | None:
    """What the pattern's strings stand for, and its operations by type; None if the tensor does not fit it."""

    def fits(pattern: Any, tensor: Any) -> bool:
        tensor = _source(tensor)
        if isinstance(pattern, tuple):
            found[pattern[0]] = tensor.op
            inputs = list(tensor.op.inputs)
            same = _operation(tensor) == pattern[0] and len(inputs) == len(pattern) - 1
            return same and all(map(fits, pattern[1:], inputs))
        if not isinstance(pattern, str):
            return _number(tensor) == float(np.float32(pattern))
        if pattern.startswith("#"):
            return found.setdefault(pattern, _number(tensor)) is not None
        if pattern.startswith("$") and (_operation(tensor), tensor.op.name.split("/")[-1]) != ("Variable", pattern[1:]):
            return False
        return found.setdefault(pattern, tensor) is tensor

    return found if fits(pattern, tensor) else None


def _window(op: Any, *attributes: str) -> list[Any]:
    """The height and width of each attribute, then the padding."""
    padding = op.get_attr("padding").decode()
    if padding == "EXPLICIT" or any(op.get_attr(attribute)[::3] != [1, 1] for attribute in attributes):
        raise _Custom(f"an unusual window in {op.type}")
    return [*(op.get_attr(attribute)[1:3] for attribute in attributes), padding]


class _Name(str):
    """A variable's name, or the scope of a layer's variables, among the other strings of the facts."""


def _scope(found: Mapping[str, Any]) -> _Name:
    scopes = {tensor.op.name[: 1 - len(key)] for key, tensor in found.items() if key.startswith("$")}
    if len(scopes) != 1:
        raise _Custom("a layer with variables from several scopes")
    return _Name(scopes.pop())


def _names(fact: Any) -> Iterator[str]:
    if isinstance(fact, list):
        for part in fact:
            yield from _names(part)
    elif isinstance(fact, _Name):
        yield fact


def _without(scope: str, fact: Any) -> Any:
    if isinstance(fact, list):
        return [_without(scope, part) for part in fact]
    return str(fact)[len(scope) :] if isinstance(fact, _Name) else fact
