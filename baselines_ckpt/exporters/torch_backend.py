"""Translate a network to torch.

The result is a ``torch.fx.GraphModule`` of standard layers. It holds no class of ours, so it can be pickled for a
machine that has only torch. Axes are counted from the end, so that it also takes one observation with no batch.
"""

from __future__ import annotations

import io
import re
from typing import Any, Sequence

import numpy as np

from ..errors import require
from . import network as net

_ACTIVATIONS = {
    "tanh": "Tanh",
    "relu": "ReLU",
    "elu": "ELU",
    "selu": "SELU",
    "sigmoid": "Sigmoid",
    "softplus": "Softplus",
    "leaky_relu": "LeakyReLU",
}


def module(network: net.Network) -> Any:
    builder = _Builder()
    return builder.finish(builder.outputs(network))


def tensordict_module(network: net.Network) -> Any:
    tensordict = require("tensordict.nn", extra="torchrl", purpose="exporting to TorchRL")
    builder = _Builder()
    outputs = builder.outputs(network)
    return tensordict.TensorDictModule(
        builder.finish(tuple(outputs.values())),
        in_keys=["observation", *(["state", "is_init"] if network.state_size else [])],
        out_keys=[("next", "state") if name == "next_state" else name for name in outputs],
    )


def serialise(network: net.Network) -> bytes:
    torch = _torch()
    # An example batch of 1 would be taken for a constant.
    example = [torch.zeros(2, *network.obs_shape, dtype=getattr(torch, network.obs_dtype))]
    if network.state_size:
        example += [torch.zeros(2, network.state_size), torch.zeros(2)]
    batch = torch.export.Dim("batch")
    program = torch.export.export(module(network), tuple(example), dynamic_shapes=[{0: batch} for _ in example])
    file = io.BytesIO()
    torch.export.save(program, file)
    return file.getvalue()


def _torch() -> Any:
    return require("torch", extra="torch", purpose="exporting to torch")


class _Builder:
    """Computes with proxies, which record each step in a graph."""

    def __init__(self) -> None:
        self.torch = _torch()
        self.nn = self.torch.nn
        self.root = self.nn.Module()
        self.tracer = self.torch.fx.proxy.GraphAppendingTracer(self.torch.fx.Graph())
        self.state = self.next_state = None

    def finish(self, result: Any) -> Any:
        self.proxy("output", "output", result)
        return self.torch.fx.GraphModule(self.root, self.tracer.graph, "Policy")

    def outputs(self, network: net.Network) -> dict[str, Any]:
        obs = self.proxy("placeholder", "obs")
        if network.state_size:
            state, mask = self.proxy("placeholder", "state"), self.proxy("placeholder", "mask")
            self.state = state * (1 - mask.to(state.dtype).reshape_as(state[..., :1]))
        shared = self.run(network.shared, obs if network.obs_dtype == "int64" else obs.float())
        head = self.run(network.policy, shared)
        value = self.run(network.value, shared) if network.value is not None else None
        results: dict[str, Any] = {"next_state": self.next_state}
        if network.head == "dueling":
            head = value + (head - head.mean(-1, keepdim=True))
        elif network.head == "acer":
            results.update(q=value, value=(head.softmax(-1) * value).sum(-1))
        elif value is not None:
            results["value"] = value.squeeze(-1)
        if network.logstd is not None:
            self.root.logstd = self.nn.Parameter(self.tensor(network.logstd))
            results["logstd"] = self.proxy("get_attr", "logstd").expand_as(head).clone()
        # A copy, so that clipping the action in place does not change the mean.
        action = head.clone() if network.head in ("gaussian", "deterministic") else head.argmax(-1)
        results = {"action": action, "logits": head, "mean": head, "q": head, **results}
        return {name: results[name] for name in network.outputs}

    def run(self, layers: Sequence[Any], x: Any) -> Any:
        for layer in layers:
            x = self.apply(layer, x)
        return x

    def apply(self, layer: Any, x: Any) -> Any:
        nn = self.nn
        if isinstance(layer, net.Dense):
            return self.weighted(layer, x, nn.Linear, *layer.weight.shape[::-1], bias=layer.bias is not None)
        if isinstance(layer, net.Conv):
            x, padding = self.padded(x, layer.pads, 0.0)
            outputs, inputs, *size = layer.weight.shape
            return self.weighted(layer, x, nn.Conv2d, inputs, outputs, tuple(size), layer.strides, padding)
        if isinstance(layer, net.MaxPool):
            x, padding = self.padded(x, layer.pads, -np.inf)
            return self.call("pool", nn.MaxPool2d(layer.size, layer.strides, padding), x)
        if isinstance(layer, net.LayerNorm):
            return self.weighted(layer, x, nn.LayerNorm, len(layer.weight), layer.epsilon)
        if isinstance(layer, net.Activation):
            slope = [] if layer.slope is None else [layer.slope]
            return self.call(layer.function, getattr(nn, _ACTIVATIONS[layer.function])(*slope), x)
        if isinstance(layer, net.Arithmetic):
            name = self.free_name(layer.name)
            self.root.register_buffer(name, self.tensor(layer.operand))
            return getattr(x, layer.operation)(self.proxy("get_attr", name))
        if isinstance(layer, net.Clip):
            return x.clamp(layer.low, layer.high)
        if isinstance(layer, net.OneHot):
            return self.proxy("call_function", nn.functional.one_hot, x.long(), layer.depth).float()
        if isinstance(layer, net.MoveChannels):
            return x.movedim(-1, -3) if layer.first else x.movedim(-3, -1)
        if isinstance(layer, net.Flatten):
            return x.flatten(-layer.rank) if layer.rank else x.unsqueeze(-1)
        if isinstance(layer, net.Residual):
            return self.run(layer.layers, x) + x
        return self.lstm(layer, x)

    def lstm(self, layer: net.Lstm, x: Any) -> Any:
        cell, hidden = self.chunks(self.state, 2)
        if layer.from_cell:  # torch has no LSTM with layer norm
            write, keep, show, candidate = self.chunks(
                self.run(layer.from_input, x) + self.run(layer.from_hidden, hidden), 4
            )
            cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
            hidden = show.sigmoid() * self.run(layer.from_cell, cell).tanh()
        else:
            (wx,), (wh,) = layer.from_input, layer.from_hidden
            # In torch the candidate comes before the output gate.
            order = np.arange(4 * layer.size).reshape(4, -1)[[0, 1, 3, 2]].ravel()
            arrays = {"weight_ih": wx.weight, "weight_hh": wh.weight, "bias_ih": wx.bias, "bias_hh": 0 * wx.bias}
            lstm = self.filled(
                {k: v[order] for k, v in arrays.items()}, self.nn.LSTMCell, wx.weight.shape[1], layer.size
            )
            result = self.call(layer.name, lstm, x, (hidden, cell))
            hidden, cell = result[0], result[1]
        self.next_state = self.torch.cat([cell, hidden], -1)
        return hidden

    def padded(self, x: Any, pads: Sequence[int], value: float) -> tuple[Any, Any]:
        """The image, and the padding left for the next layer, which can only pad both sides alike."""
        top, left, bottom, right = pads
        if (top, left) == (bottom, right):
            return x, (top, left)
        return self.call("pad", self.nn.ConstantPad2d((left, right, top, bottom), value), x), 0

    def chunks(self, x: Any, parts: int) -> list[Any]:
        chunks = x.chunk(parts, -1)
        return [chunks[part] for part in range(parts)]

    def weighted(self, layer: Any, x: Any, kind: Any, *arguments: Any, **options: Any) -> Any:
        arrays = {"weight": layer.weight, **({} if layer.bias is None else {"bias": layer.bias})}
        return self.call(layer.name, self.filled(arrays, kind, *arguments, **options), x)

    def filled(self, arrays: dict[str, np.ndarray], kind: Any, *arguments: Any, **options: Any) -> Any:
        layer = kind(*arguments, **options, device="meta")  # drawing first weights would move the caller's seed
        layer.load_state_dict({name: self.tensor(array) for name, array in arrays.items()}, assign=True)
        return layer

    def call(self, name: str, layer: Any, *inputs: Any) -> Any:
        name = self.free_name(name)
        self.root.add_module(name, layer)
        return self.proxy("call_module", name, *inputs)

    def free_name(self, name: str) -> str:
        name = free = re.sub(r"\W", "_", name).strip("_") or "layer"
        number = 0
        while hasattr(self.root, free) or hasattr(self.torch.fx.GraphModule, free):
            number += 1
            free = f"{name}_{number}"
        return free

    def tensor(self, array: np.ndarray) -> Any:
        return self.torch.from_numpy(np.array(array, order="C"))  # a copy, which training may change

    def proxy(self, kind: str, target: Any, *inputs: Any) -> Any:
        return self.tracer.create_proxy(kind, target, inputs, {})
