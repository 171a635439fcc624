"""The inputs on which every form of a graph is compared with the source, and that comparison."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, Mapping, Sequence

import numpy as np

from ... import spaces
from ...network.description.heads import Port
from ...network.graphs import guard
from ...network.graphs.policy import Arrays, Samples

if TYPE_CHECKING:
    from tensorflow.compat.v1 import GraphDef

BATCHES = (1, 2, 3, 7)
ROWS = max(BATCHES)
Runner = Callable[[Sequence[Arrays]], Sequence[Arrays]]


def inputs(
    ports: Sequence[Port], rows: int, space: spaces.Space | None, statistics: Mapping[str, np.ndarray]
) -> Arrays:
    generator = np.random.RandomState(0)
    arrays = {port.name: generator.rand(rows, *port.shape) for port in ports}
    observation = ports[0]
    if "ob_rms/mean" in statistics:
        arrays["obs"] = statistics["ob_rms/mean"] + np.sqrt(statistics["ob_rms/std"]) * (4 * arrays["obs"] - 2)
    elif observation.dtype != "float32":
        arrays["obs"] *= 256 if observation.dtype == "uint8" else space.n if isinstance(space, spaces.Discrete) else 2
    else:  # A network may take only positive numbers, or branch on a sign or a size.
        scales = np.resize([1, -1, 3, 0.1, -3, 1, 1], rows).reshape(-1, *[1] * len(observation.shape))
        arrays["obs"] *= scales
        arrays["obs"][5::7] -= 0.5
    if "mask" in arrays:
        arrays["mask"] = np.arange(rows) % 3 == 2
    return {port.name: arrays[port.name].astype(port.dtype) for port in ports}


def in_tensorflow(graph: GraphDef, outputs: Sequence[Port]) -> Runner:
    names = [port.name for port in outputs]
    return lambda feeds: [dict(zip(names, arrays)) for arrays in guard.run(graph, names, feeds)]


def in_batches(run: Runner, arrays: Arrays, size: int) -> Arrays:
    starts = range(0, len(arrays["obs"]) - size + 1, size)
    results = run([{name: array[start : start + size] for name, array in arrays.items()} for start in starts])
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def differing(run: Runner, samples: Samples, batches: Sequence[int] = BATCHES) -> str | None:
    """The name of an output that is not the source's."""
    ranges = [slice(start, start + size) for size in batches for start in range(0, ROWS - size + 1, size)]
    results = run([{name: array[rows] for name, array in samples.inputs.items()} for rows in ranges])
    for rows, result in zip(ranges, results):
        for name, array in result.items():
            # Rounding may break a tie either way, and then the scores tell more.
            is_choice = name == "action" and array.dtype.kind == "i" and {"logits", "q"} & set(result)
            expected = samples.outputs[name][rows]
            if array.shape != expected.shape:
                return name
            # The log of a probability near 0 is mostly rounding.
            is_as_likely = name == "logits" and alike(_softmax(array), _softmax(expected))
            if not (is_choice or is_as_likely or alike(array, expected)):
                return name
    return None


def _softmax(logits: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def alike(one: np.ndarray, other: np.ndarray) -> bool:
    scale = np.abs(other[np.isfinite(other)]).max(initial=1)
    return one.shape == other.shape and np.allclose(one, other, rtol=0, atol=2e-4 * scale, equal_nan=True)
