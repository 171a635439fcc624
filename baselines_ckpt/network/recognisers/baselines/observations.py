"""What a guessed network observes, from the record, the user's hints, the statistics and the first weight."""

from __future__ import annotations

import numpy as np

from .... import spaces
from ...description import space_layers
from ...description.layers import Conv, Layers, RunningMoments
from ...description.schema import Observation
from ..hints import Hints
from .models import Guess

NOT_NORMALISED = "observations were not normalised in training (the save has no statistics)"


def observation(guess: Guess, hints: Hints, recorded_shape: tuple[int, ...] | None) -> tuple[Observation, Layers]:
    """The observation, and the layers that turn it into what the first weight takes."""
    layers = guess.shared + guess.policy + (guess.value or ())
    first_weight = guess.variables.first_weight_shape(layers)
    channels, inputs = first_weight[2:3], first_weight[:1]
    takes_pixels = any(isinstance(layer, Conv) for layer in layers)
    space = hints.observation_space
    one_hot = space_layers.of_space(space)
    if one_hot is not None and inputs == (one_hot.width,):
        return Observation(one_hot.input_shape, "int64"), (one_hot,)

    statistics_shape = _shape_of_statistics(guess, hints, None if takes_pixels else inputs)
    if statistics_shape is None:
        guess.assumptions.append(NOT_NORMALISED)
    if takes_pixels:
        guess.assumptions.append("pixels are uint8 and the network divides them by 255")

    # The first weight may not fit the env, as that of an Atari policy does not fit the raw frames.
    env_shape = None
    if isinstance(space, spaces.Box) and (space.shape[2:] == channels if takes_pixels else (space.low.size,) == inputs):
        env_shape = space.shape
    shapes = [shape for shape in (recorded_shape, hints.obs_shape, env_shape, statistics_shape) if shape is not None]
    if not shapes:
        shapes = [(84, 84, *channels) if takes_pixels else inputs]
        guess.assumptions.append(f"an observation has the shape {','.join(map(str, shapes[0]))} (--obs-shape)")
    return Observation(shapes[0], "uint8" if takes_pixels else "float32"), ()


def _shape_of_statistics(guess: Guess, hints: Hints, inputs: tuple[int, ...] | None) -> tuple[int, ...] | None:
    arrays = guess.variables.arrays
    for layer in guess.shared:
        if isinstance(layer, RunningMoments):
            return arrays[layer.scope + "runningsum"].shape
    if hints.statistics is not None and "ob_rms/mean" in hints.statistics.arrays:
        shape = hints.statistics.arrays["ob_rms/mean"].shape
        return shape if inputs in (None, (np.prod(shape),)) else inputs  # so that the error blames the statistics
    return arrays["ob_rms/mean"].shape if "ob_rms/mean" in arrays else None
