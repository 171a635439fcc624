"""How the rows of a batch go into a tensor of the graph, and come out of one."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Sequence

import numpy as np

from ...network.errors import UnusableNetwork
from ...network.graphs import nodes
from ...network.graphs.acting import Acting
from ...network.graphs.nodes import Nodes, tensorflow

if TYPE_CHECKING:
    from tensorflow import Tensor


class Layout(NamedTuple):
    #: That of one row, without the axis of the batch.
    shape: tuple[int, ...]
    #: Where that axis goes. None if the tensor has none, and so holds one row.
    axis: int | None
    dtype: str

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def tensor(self, rows: Tensor, batch: int | None) -> Tensor:
        tf = tensorflow()
        shape = list(self.shape) if self.axis is None else [batch or -1, *self.shape]
        rows = tf.cast(rows, self.dtype)
        if rows.shape.as_list() != [None if length < 0 else length for length in shape]:
            rows = tf.reshape(rows, shape)
        return tf.transpose(rows, self._order()) if self.axis else rows

    def rows(self, tensor: Tensor) -> Tensor:
        tf = tensorflow()
        return tf.reshape(tf.transpose(tensor, np.argsort(self._order())) if self.axis else tensor, [-1, self.size])

    def first_row(self, value: np.ndarray) -> np.ndarray:
        if value.size == 1:
            return np.full(self.size, value.item())
        return (value if self.axis is None or value.size == self.size else value.take(0, self.axis)).reshape(self.size)

    def _order(self) -> list[int]:
        return np.insert(np.arange(1, len(self.shape) + 1), self.axis or 0, 0).tolist()


class Observed(NamedTuple):
    layout: Layout
    shape: tuple[int, ...]  # of one observation
    batch: int  # with which the graph is known to work


def of_observation(graph: Nodes, acting: Acting, expected: tuple[int, ...] | None) -> Observed:
    """``expected`` is the shape of an observation, if something else than the graph tells it."""
    name, dtype = acting.observation, nodes.stated_dtype(graph[nodes.node_name(acting.observation)])
    stated = acting.fed_shape or nodes.stated_shape(graph[nodes.node_name(name)])
    lengths: list[int | None] = [None, *([None] if expected is None else expected)] if stated is None else list(stated)
    if len(lengths) == 2 and lengths[1] is None and (lengths[0] or 0) > 1 and expected in (None, (lengths[0],)):
        column = (lengths[0] or 0,)  # each observation is one
        return Observed(Layout(column, 1, dtype.name), column, 1)
    if expected and len(lengths) == len(expected) + 1:
        lengths[1:] = [own or other for own, other in zip(lengths[1:], expected)]

    # The axes before the observation's own are those of the batch and of time.
    known = [length or 1 for length in lengths]
    splits = [at for at in range(len(lengths) + 1) if None not in lengths[at:]]
    fitting = [at for at in splits if expected is not None and np.prod(known[at:]) == np.prod(expected)]
    if fitting:
        at, shape = fitting[-1], expected or ()
        at = at if expected != (1,) else max(at - 1, min(1, len(lengths) - 1))
    else:
        has_batch = len(lengths) > 1 or (bool(lengths) and dtype.kind != "f")
        at = max(splits[0], has_batch)
        shape = tuple(known[at:])
        if at > 2 or (at == len(lengths) == 2):
            raise UnusableNetwork(f"its graph leaves the shape of {name} open; give --obs-shape or --env")
    if at == 0:
        return Observed(Layout(tuple(known), None, dtype.name), shape, 1)
    axis = int(np.argmax(known[:at]))
    if np.prod(known[:at]) != known[axis]:
        raise UnusableNetwork(f"{name} takes {known[:at]} observations at once; name the tensor that takes one step")
    return Observed(Layout(tuple(known[:axis] + known[axis + 1 :]), axis, dtype.name), shape, known[axis])


def of_other_feeds(graph: Nodes, acting: Acting, batch: int) -> tuple[dict[str, Layout], dict[str, np.ndarray]]:
    """The layouts of the feeds that have a row for each observation, and the values of the rest."""
    by_rows, constants = {}, {}
    initial = {state.fed: state.initial for state in acting.states}
    for tensor in acting.fed[1:]:
        node = graph[nodes.node_name(tensor)]
        shape, dtype = nodes.stated_shape(node), nodes.stated_dtype(node)
        if tensor in acting.feeds:
            value = np.asarray(acting.feeds[tensor], dtype)
            has_rows = shape and (None in shape or shape[0] == batch) and np.unique(value).size == 1
            if not has_rows:
                is_open = shape is None or None in shape
                constants[tensor] = value if is_open else np.full([length or 0 for length in shape or ()], value)
                continue
            shape = list(value.shape) if value.ndim == len(shape or ()) and value.shape[0] == batch else shape
        elif initial.get(tensor) is not None:
            shape = list(np.asarray(initial[tensor]).shape)
        by_rows[tensor] = _of_other(tensor, shape, dtype, batch)
    return by_rows, constants


def _of_other(name: str, lengths: Sequence[int | None] | None, dtype: np.dtype, batch: int) -> Layout:
    """That of a state, a mask or a constant feed."""
    if lengths is None:
        raise UnusableNetwork(f"its graph leaves the shape of {name} open")
    axes = [at for at, length in enumerate(lengths) if length == (None if None in lengths else batch)]
    axis = axes[0] if axes else None
    if len(axes) > 1 and lengths[axes[0]] is not None and len(lengths) > 2:
        axis = max(at for at in axes if at < len(lengths) - 1)  # as in [layers, batch, units]
    return Layout(tuple(length or 1 for at, length in enumerate(lengths) if at != axis), axis, dtype.name)
