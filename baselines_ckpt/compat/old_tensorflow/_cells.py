"""What only `tf.contrib.rnn` had, and libraries import. Importing this loads tf-keras."""

from __future__ import annotations

from typing import Any, Sequence

import tensorflow.compat.v1 as tf

from . import libraries

_LSTMCell: Any = libraries.rnn_cells().LSTMCell


class LSTMBlockCell(_LSTMCell):
    """It was a faster LSTMCell, with the same variables and other arguments."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: object = None,
        reuse: bool | None = None,
        name: str = "lstm_cell",
    ) -> None:
        clip = cell_clip if cell_clip is not None and cell_clip > 0 else None
        super().__init__(num_units, use_peephole, clip, forget_bias=forget_bias, reuse=reuse, name=name, dtype=dtype)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[object],
    cells_bw: Sequence[object],
    inputs: tf.Tensor,
    initial_states_fw: Sequence[object] | None = None,
    initial_states_bw: Sequence[object] | None = None,
    dtype: object = None,
    scope: str | None = None,
    **options: object,
) -> tuple[tf.Tensor, tuple[object, ...], tuple[object, ...]]:
    if not cells_fw or len(cells_fw) != len(cells_bw):
        raise ValueError("give as many backward cells as forward ones, and at least one")
    states = []
    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        for index, cells in enumerate(zip(cells_fw, cells_bw)):
            with tf.variable_scope(f"cell_{index}"):
                outputs, state = tf.nn.bidirectional_dynamic_rnn(
                    *cells,
                    inputs,
                    initial_state_fw=initial_states_fw[index] if initial_states_fw else None,
                    initial_state_bw=initial_states_bw[index] if initial_states_bw else None,
                    dtype=dtype,
                    **options,
                )
                inputs = tf.concat(outputs, 2)
            states.append(state)
    forward, backward = zip(*states)
    return inputs, forward, backward
