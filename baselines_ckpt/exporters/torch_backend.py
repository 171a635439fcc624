"""Translate a policy to torch.

The result is a ``torch.fx.GraphModule`` of standard layers. It holds no class of ours, so it can be pickled for a
machine that has only torch. Axes are counted from the end, so that it also takes one observation with no batch.
"""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Iterable, Mapping, Sequence

import numpy as np

from ..errors import CheckpointError, require
from ..network import heads, torch_layout
from ..network import operations as ops
from ..storage import atomic

if TYPE_CHECKING:
    from torch import Tensor
    from torch.fx import GraphModule, Node, Proxy
    from torch.nn import Module

EXTRA = "torch"

ACTIVATIONS = {
    "tanh": "Tanh",
    "relu": "ReLU",
    "elu": "ELU",
    "selu": "SELU",
    "sigmoid": "Sigmoid",
    "softplus": "Softplus",
    "silu": "SiLU",
    "leaky_relu": "LeakyReLU",
}
# A layer made on this device draws no first weights, which would move the caller's seed.
_NO_WEIGHTS = "meta"


def module(policy: ops.Policy) -> Module:
    builder = _Builder()
    return _with_origin(builder.finish(builder.outputs(policy)), policy)


def tensordict_module(policy: ops.Policy) -> Module:
    tensordict = require("tensordict.nn", extra="torchrl", purpose="exporting to TorchRL")
    builder = _Builder()
    outputs = builder.outputs(policy)
    network = _with_origin(builder.finish(tuple(outputs.values())), policy)
    return tensordict.TensorDictModule(network, in_keys=_in_keys(policy), out_keys=_out_keys(outputs))


def actor_critic(policy: ops.Policy) -> Module:
    """An actor and a critic in a ModuleList, which unpacks like a pair and saves as one module."""
    _check_actor_critic(policy)
    torchrl = require("torchrl.modules", extra="torchrl", purpose="exporting to TorchRL")
    from tensordict.nn import InteractionType, TensorDictModule

    from . import torch_distributions

    builder = _TrainingBuilder()
    outputs = builder.outputs(policy)
    distribution = torch_distributions.of(policy)
    names = [*distribution.outputs, "next_state"] if policy.state_size else distribution.outputs
    policy_part = _with_origin(builder.part([outputs[name] for name in names]), policy)
    value_part = _with_origin(builder.part([outputs["value"].unsqueeze(-1)]), policy)
    actor = torchrl.ProbabilisticActor(
        TensorDictModule(policy_part, in_keys=_in_keys(policy), out_keys=_out_keys(names)),
        in_keys=distribution.outputs,
        distribution_class=distribution.cls,
        distribution_kwargs=distribution.arguments,
        default_interaction_type=InteractionType.RANDOM,
        return_log_prob=True,
    )
    critic = torchrl.ValueOperator(value_part, in_keys=_in_keys(policy))
    return builder.nn.ModuleList([actor, critic])


def _check_actor_critic(policy: ops.Policy) -> None:
    outputs = [port.name for port in policy.outputs]
    if "value" not in outputs:
        reason = "it has no value branch to make a critic of"
    elif "logits" not in outputs and "logstd" not in outputs:
        reason = "its save does not hold the deviation of its actions"
    else:
        return
    raise CheckpointError(
        f"cannot make an actor and a critic of this policy: {reason}; pass torchrl=True in place of actor_critic=True "
        f"for a module that writes {', '.join(outputs)}"
    )


def _in_keys(policy: ops.Policy) -> list[str]:
    torchrl_names = {"obs": "observation", "mask": "is_init"}
    return [torchrl_names.get(port.name, port.name) for port in policy.inputs]


def _out_keys(outputs: Iterable[str]) -> list[str | tuple[str, str]]:
    return [("next", "state") if name == "next_state" else name for name in outputs]


def _with_origin(network: GraphModule, policy: ops.Policy) -> GraphModule:
    """Note what ``save`` must record. It is kept out of the state dict, whose keys are those of the layers alone."""
    origin = torch_layout.Origin.of(policy.network, policy.arrays, policy.algorithm).to_json()
    # On each layer, since a copied or unpickled GraphModule loses attributes of its own.
    for layer in network.children():
        setattr(layer, torch_layout.ATTRIBUTE, origin)
    return network


def write(policy: ops.Policy, path: str, overwrite: bool) -> None:
    torch = require("torch", extra=EXTRA, purpose="exporting to torch")
    # An example batch of 1 would be taken for a constant.
    example = tuple(torch.zeros(2, *port.shape, dtype=getattr(torch, port.dtype)) for port in policy.inputs)
    batch = torch.export.Dim("batch")
    program = torch.export.export(module(policy), example, dynamic_shapes=[{0: batch} for _ in example])
    file = io.BytesIO()
    torch.export.save(program, file)
    atomic.write(path, [file.getvalue()], overwrite=overwrite)


def lstm_weights(op: ops.Lstm) -> dict[str, np.ndarray]:
    """Under the names and in the order of torch's LSTMCell."""
    assert op.from_input.bias is not None
    # In torch the candidate comes before the output gate.
    input_gate, forget_gate, output_gate, candidate = np.split(np.arange(4 * op.size), 4)
    rows = np.concatenate([input_gate, forget_gate, candidate, output_gate])
    return {
        "weight_ih": op.from_input.weight[rows],
        "weight_hh": op.from_hidden.weight[rows],
        "bias_ih": op.from_input.bias[rows],
        "bias_hh": np.zeros(4 * op.size, np.float32),
    }


class _Builder:
    """Computes with proxies, which stand for tensors and record each step in a graph."""

    def __init__(self) -> None:
        self.torch = require("torch", extra=EXTRA, purpose="exporting to torch")
        self.nn = self.torch.nn
        self.root: Module = self.nn.Module()
        self.tracer = self.torch.fx.proxy.GraphAppendingTracer(self.torch.fx.Graph())
        self.state: Proxy | None = None
        self.results: dict[str, Proxy] = {}  # the tensor behind each output

    def finish(self, result: dict[str, Proxy] | tuple[Proxy, ...]) -> GraphModule:
        self.proxy("output", "output", result)
        return self.torch.fx.GraphModule(self.root, self.tracer.graph, "Policy")

    def outputs(self, policy: ops.Policy) -> dict[str, Proxy]:
        parts = [self.proxy("placeholder", port.name) for port in policy.observation_inputs]
        if policy.state_size:
            state = self.proxy("placeholder", "state")
            mask = self.proxy("placeholder", "mask")
            self.state = state * (1 - mask.to(state.dtype).reshape_as(state[..., :1]))
        obs = parts[0] if len(parts) == 1 else self.torch.cat(parts, -1)
        shared = self.run(policy.shared, obs if policy.obs_dtype == "int64" else obs.float())
        scores = self.run(policy.policy, shared)
        value = None if policy.value is None else self.run(policy.value, shared)
        self.results.update(self.head(policy, scores, value))
        return {port.name: self.results[port.name] for port in policy.outputs}

    def head(self, policy: ops.Policy, scores: Proxy, value: Proxy | None) -> dict[str, Proxy]:
        """The head's outputs, from those of the policy branch and the value branch."""
        head = policy.head
        if isinstance(head, heads.Dueling):
            assert value is not None
            q = value + (scores - scores.mean(-1, keepdim=True))
            return {"action": q.argmax(-1), "q": q}
        if isinstance(head, heads.CategoricalWithQ):
            assert value is not None
            expected = (scores.softmax(-1) * value).sum(-1)
            return {"action": scores.argmax(-1), "logits": scores, "q": value, "value": expected}

        critic = {} if value is None else {"value": value.squeeze(-1)}
        if isinstance(head, heads.Categorical):
            return {"action": scores.argmax(-1), "logits": scores, **critic}
        if isinstance(head, heads.MultiCategorical):
            choices = scores.split(list(head.sizes), -1)
            actions = [choices[index].argmax(-1) for index in range(len(head.sizes))]
            return {"action": self.torch.stack(actions, -1), "logits": scores, **critic}
        if isinstance(head, heads.Bernoulli):
            return {"action": scores.gt(0).long(), "logits": scores, **critic}
        if isinstance(head, heads.SplitGaussian):
            mean, logstd = self.chunks(scores, 2)
            logstd = logstd.clamp(head.min_logstd, head.max_logstd)
            return {"action": self.action(policy, mean), "mean": mean, "logstd": logstd, **critic}
        if isinstance(head, heads.Gaussian):
            assert policy.logstd is not None
            self.root.logstd = self.nn.Parameter(self.tensor(policy.logstd))
            logstd = self.proxy("get_attr", "logstd").expand_as(scores).clone()
            return {"action": self.action(policy, scores), "mean": scores, "logstd": logstd, **critic}
        if isinstance(head, heads.GaussianMean):
            return {"action": self.action(policy, scores), "mean": scores, **critic}
        if isinstance(head, heads.QValues):
            return {"action": scores.argmax(-1), "q": scores}
        if isinstance(head, heads.Deterministic):
            return {"action": self.action(policy, scores)}
        raise NotImplementedError(f"the torch back end has no case for {head}")

    def action(self, policy: ops.Policy, mean: Proxy) -> Proxy:
        # A copy, so that clipping the action in place does not change the mean.
        return self.run(policy.to_action, mean).clone()

    def run(self, operations: Sequence[ops.Operation], x: Proxy) -> Proxy:
        for operation in operations:
            x = self.apply(operation, x)
        return x

    def apply(self, op: ops.Operation, x: Proxy) -> Proxy:
        nn = self.nn
        if isinstance(op, ops.Dense):
            outputs, inputs = op.weight.shape
            return self.call_with_weights(op, nn.Linear(inputs, outputs, op.bias is not None, device=_NO_WEIGHTS), x)
        if isinstance(op, ops.Conv):
            x, padding = self.padded(x, op.pads, 0.0)
            outputs, inputs, height, width = op.weight.shape
            conv = nn.Conv2d(inputs, outputs, (height, width), op.strides, padding, device=_NO_WEIGHTS)
            return self.call_with_weights(op, conv, x)
        if isinstance(op, ops.MaxPool):
            x, padding = self.padded(x, op.pads, -np.inf)
            return self.call("pool", nn.MaxPool2d(op.size, op.strides, padding), x)
        if isinstance(op, ops.LayerNorm):
            return self.call_with_weights(op, nn.LayerNorm(len(op.weight), op.epsilon, device=_NO_WEIGHTS), x)
        if isinstance(op, ops.Activation):
            activation_class = getattr(nn, ACTIVATIONS[op.function])
            activation = activation_class() if op.slope is None else activation_class(op.slope)
            return self.call(op.function, activation, x)
        if isinstance(op, ops.Arithmetic):
            name = self.free_name(op.name)
            self.root.register_buffer(name, self.tensor(op.operand))
            return self.proxy("call_method", op.operator, x, self.proxy("get_attr", name))
        if isinstance(op, ops.Expectation):
            probabilities = x.unflatten(-1, (-1, len(op.support))).softmax(-1)
            return self.apply(ops.Arithmetic("mul", "support", op.support), probabilities).sum(-1)
        if isinstance(op, ops.Clip):
            return x.clamp(op.low, op.high)
        if isinstance(op, ops.OneHot):
            return self.proxy("call_function", nn.functional.one_hot, x.long(), op.depth).float()
        if isinstance(op, ops.MultiOneHot):
            encoded = [self.apply(ops.OneHot(depth), x.select(-1, index)) for index, depth in enumerate(op.depths)]
            return self.torch.cat(encoded, -1)
        if isinstance(op, ops.MoveChannels):
            return x.movedim(-1, -3) if op.first else x.movedim(-3, -1)
        if isinstance(op, ops.Flatten):
            return x.flatten(-op.rank) if op.rank else x.unsqueeze(-1)
        if isinstance(op, ops.Residual):
            return self.run(op.operations, x) + x
        return self.lstm(op, x)

    def lstm(self, op: ops.Lstm, x: Proxy) -> Proxy:
        cell, hidden = self.chunks(self.state, 2)
        if op.norms is None:
            hidden, cell = self.lstm_step(op, x, hidden, cell)
        else:  # torch has no LSTM with layer norm
            from_input = self.run([op.from_input, op.norms.input], x)
            from_hidden = self.run([op.from_hidden, op.norms.hidden], hidden)
            input_gate, forget_gate, output_gate, candidate = self.chunks(from_input + from_hidden, 4)
            cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
            hidden = output_gate.sigmoid() * self.apply(op.norms.cell, cell).tanh()
        self.results["next_state"] = self.torch.cat([cell, hidden], -1)
        return hidden

    def lstm_step(self, op: ops.Lstm, x: Proxy, hidden: Proxy, cell: Proxy) -> tuple[Proxy, Proxy]:
        result = self.call(op.name, self.lstm_cell(op), x, (hidden, cell))
        return result[0], result[1]

    def lstm_cell(self, op: ops.Lstm) -> Module:
        inputs = op.from_input.weight.shape[1]
        return self.filled(self.nn.LSTMCell(inputs, op.size, device=_NO_WEIGHTS), lstm_weights(op))

    def padded(self, x: Proxy, pads: Sequence[int], value: float) -> tuple[Proxy, tuple[int, int] | int]:
        """The image, and the padding left for the next layer, which can only pad both sides alike."""
        top, left, bottom, right = pads
        if (top, left) == (bottom, right):
            return x, (top, left)
        return self.call("pad", self.nn.ConstantPad2d((left, right, top, bottom), value), x), 0

    def chunks(self, x: Proxy, parts: int) -> list[Proxy]:
        chunks = x.chunk(parts, -1)  # one proxy, which cannot be iterated over
        return [chunks[part] for part in range(parts)]

    def call_with_weights(self, op: ops.Dense | ops.Conv | ops.LayerNorm, layer: Module, x: Proxy) -> Proxy:
        arrays = {"weight": op.weight}
        if op.bias is not None:
            arrays["bias"] = op.bias
        return self.call(op.name, self.filled(layer, arrays), x)

    def filled(self, layer: Module, arrays: Mapping[str, np.ndarray]) -> Module:
        layer.load_state_dict({name: self.tensor(array) for name, array in arrays.items()}, assign=True)
        return layer

    def call(self, name: str, layer: Module, *inputs: Proxy | tuple[Proxy, ...]) -> Proxy:
        name = self.free_name(name)
        self.root.add_module(name, layer)
        return self.proxy("call_module", name, *inputs)

    def free_name(self, wanted: str) -> str:
        """A Python identifier that the module does not have yet."""
        stem = torch_layout.identifier(wanted)
        name, number = stem, 0
        while hasattr(self.root, name) or hasattr(self.torch.fx.GraphModule, name):
            number += 1
            name = f"{stem}_{number}"
        return name

    def tensor(self, array: np.ndarray) -> Tensor:
        return self.torch.from_numpy(np.array(array, order="C"))  # a copy, which training may change

    def proxy(self, kind: str, target: object, *inputs: object) -> Proxy:
        return self.tracer.create_proxy(kind, target, inputs, {})


class _TrainingBuilder(_Builder):
    """TorchRL's losses pass batches that have several axes, such as env and time, and run the critic under vmap."""

    def part(self, results: Sequence[Proxy]) -> GraphModule:
        """A module of only the layers that these results need. Two parts share the layers that both need."""
        fx = self.torch.fx
        graph = fx.Graph()
        copies: dict[Node, Node] = {}
        graph.graph_copy(self.tracer.graph, copies)
        graph.output(tuple(copies[result.node] for result in results))
        fx.GraphModule(self.root, graph).graph.eliminate_dead_code()  # which only works in a module
        return fx.GraphModule(self.root, graph, "Policy")

    def apply(self, op: ops.Operation, x: Proxy) -> Proxy:
        if not isinstance(op, (ops.Conv, ops.MaxPool)):
            return super().apply(op, x)
        images = super().apply(op, x.unsqueeze(0).flatten(0, -4))
        return images.reshape(x.shape[:-3] + images.shape[1:])

    def lstm_step(self, op: ops.Lstm, x: Proxy, hidden: Proxy, cell: Proxy) -> tuple[Proxy, Proxy]:
        """With the parameters of an LSTMCell, whose own kernel can do neither."""
        name = self.free_name(op.name)
        self.root.add_module(name, self.lstm_cell(op))

        def linear(inputs: Proxy, suffix: str) -> Proxy:
            weight, bias = (self.proxy("get_attr", f"{name}.{kind}_{suffix}") for kind in ("weight", "bias"))
            return self.proxy("call_function", self.nn.functional.linear, inputs, weight, bias)

        input_gate, forget_gate, candidate, output_gate = self.chunks(linear(x, "ih") + linear(hidden, "hh"), 4)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        return output_gate.sigmoid() * cell.tanh(), cell
