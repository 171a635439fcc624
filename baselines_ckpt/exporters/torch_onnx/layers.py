"""ONNX's larger operators in torch. One that is asked for a variant that it lacks raises NotImplementedError."""

from __future__ import annotations

import math
from typing import Any, Callable, Sequence, Tuple

import torch
from torch import Tensor
from torch.nn import functional

Ints = Sequence[int]
State = Tuple[Tensor, ...]


def gemm(
    a: Tensor, b: Tensor, c: Tensor | None = None, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0
) -> Tensor:
    a, b = a.T if transA else a, b.T if transB else b
    return alpha * a @ b if c is None else torch.addmm(c, a, b, alpha=alpha, beta=beta)


def batch_norm(
    x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: float = 1e-5, momentum: float = 0
) -> Tensor:
    """Always with the saved statistics, as when the policy acted."""
    return functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def instance_norm(x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5) -> Tensor:
    return functional.instance_norm(x, weight=scale, bias=bias, eps=epsilon)


def layer_norm(x: Tensor, scale: Tensor, bias: Tensor | None = None, axis: int = -1, epsilon: float = 1e-5) -> Tensor:
    scaled = functional.layer_norm(x, x.shape[axis:], eps=epsilon) * scale
    return scaled if bias is None else scaled + bias


def pad(x: Tensor, pads: Ints, value: float | None = None, mode: str = "constant") -> Tensor:
    """``pads`` is what comes before each of the last axes, followed by what comes after each."""
    pairs = list(zip(pads, pads[len(pads) // 2 :]))
    while pairs and pairs[0] == (0, 0):  # torch reflects only the last axes
        del pairs[0]
    widths = [width for pair in reversed(pairs) for width in pair]
    return functional.pad(x, widths, {"edge": "replicate"}.get(mode, mode), value or None) if widths else x


class _Window:
    """The attributes that convolutions and pooling share."""

    def __init__(
        self,
        x: Tensor,
        kernel_shape: Ints,
        strides: Ints | None = None,
        dilations: Ints | None = None,
        pads: Ints | None = None,
        auto_pad: str = "NOTSET",
    ) -> None:
        self.rank = len(kernel_shape)
        self.size = list(kernel_shape)
        self.strides = list(strides or [1] * self.rank)
        self.dilations = list(dilations or [1] * self.rank)
        self.pads = list(pads or [])
        if auto_pad.startswith("SAME"):
            totals = [
                max(0, (size - 1) * dilation - (length - 1) % stride)
                for length, size, stride, dilation in zip(x.shape[2:], self.size, self.strides, self.dilations)
            ]
            less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
            self.pads = less + more if auto_pad == "SAME_UPPER" else more + less


def conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, group: int = 1, **attributes: Any) -> Tensor:
    window = _Window(x, attributes.pop("kernel_shape", weight.shape[2:]), **attributes)
    convolve = getattr(functional, f"conv{window.rank}d")
    return convolve(pad(x, window.pads), weight, bias, window.strides, 0, window.dilations, group)


def max_pool(x: Tensor, ceil_mode: int = 0, **attributes: Any) -> Tensor:
    window = _Window(x, **attributes)
    pool = getattr(functional, f"max_pool{window.rank}d")
    return pool(pad(x, window.pads, -math.inf), window.size, window.strides, 0, window.dilations, bool(ceil_mode))


def average_pool(x: Tensor, count_include_pad: int = 0, **attributes: Any) -> Tensor:
    window = _Window(x, **attributes)
    if max(window.dilations) > 1:
        raise NotImplementedError("it has dilations")

    def average(image: Tensor) -> Tensor:
        return getattr(functional, f"avg_pool{window.rank}d")(pad(image, window.pads), window.size, window.strides)

    return average(x) if count_include_pad else average(x) / average(x.new_ones(1, 1, *x.shape[2:]))


def lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    lengths: Tensor | None = None,
    hidden: Tensor | None = None,
    cell: Tensor | None = None,
    **attributes: Any,
) -> State:
    def step(from_input: Tensor, weight: Tensor, bias: Tensor, state: State) -> State:
        input_gate, output_gate, forget_gate, candidate = (from_input + state[0] @ weight.T + bias).chunk(4, -1)
        new_cell = forget_gate.sigmoid() * state[1] + input_gate.sigmoid() * candidate.tanh()
        return output_gate.sigmoid() * new_cell.tanh(), new_cell

    return _unroll(step, x, w, r, b, lengths, [hidden, cell], **attributes)


def gru(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    lengths: Tensor | None = None,
    hidden: Tensor | None = None,
    linear_before_reset: int = 0,
    **attributes: Any,
) -> State:
    def step(from_input: Tensor, weight: Tensor, bias: Tensor, state: State) -> State:
        inputs, weights, biases = from_input.chunk(3, -1), weight.chunk(3), bias.chunk(3)

        def project(gate: int, units: Tensor) -> Tensor:
            return functional.linear(units, weights[gate], biases[gate])

        update, reset = [(inputs[gate] + project(gate, state[0])).sigmoid() for gate in (0, 1)]
        recalled = reset * project(2, state[0]) if linear_before_reset else project(2, reset * state[0])
        return (update * state[0] + (1 - update) * (inputs[2] + recalled).tanh(),)

    return _unroll(step, x, w, r, b, lengths, [hidden], **attributes)


def _unroll(
    step: Callable[[Tensor, Tensor, Tensor, State], State],
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None,
    lengths: Tensor | None,
    initial: Sequence[Tensor | None],
    *,
    hidden_size: int,
    direction: str = "forward",
    activations: Sequence[str] = (),
) -> State:
    """The hidden units at every step, and the last state. All but ``x`` have an axis for the directions."""
    names = [name.lower() for name in activations]
    if names and names != ["sigmoid", "tanh", "tanh"][: len(initial) + 1] * len(w):
        raise NotImplementedError(f"the activations {', '.join(activations)}")
    zeros = x.new_zeros(x.shape[1], hidden_size)
    results = []
    for side in range(len(w)):
        input_bias, hidden_bias = (x.new_zeros(2 * w.shape[1]) if b is None else b[side]).chunk(2)
        from_input = functional.linear(x, w[side], input_bias)
        state = tuple(zeros if part is None else part[side] for part in initial)
        steps = [zeros] * len(x)
        for time in reversed(range(len(x))) if side or direction == "reverse" else range(len(x)):
            new = step(from_input[time], r[side], hidden_bias, state)
            goes_on = x.new_ones((), dtype=torch.bool) if lengths is None else (time < lengths).unsqueeze(-1)
            steps[time] = torch.where(goes_on, new[0], zeros)
            state = tuple(torch.where(goes_on, after, before) for after, before in zip(new, state))
        results.append((torch.stack(steps), *state))
    every_step, *last = zip(*results)
    return (torch.stack(every_step, 1), *(torch.stack(part) for part in last))
