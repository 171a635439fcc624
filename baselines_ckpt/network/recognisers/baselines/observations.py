"""What a guessed network observes, from the record, the user's hints, the statistics and the first weight."""

from __future__ import annotations

import numpy as np

from .... import spaces
from ... import encoding
from ...hints import Hints
from ...layers import Layer
from ...schema import Observation
from .models import Guess

NOT_NORMALISED = "observations were not normalised in training (the save has no statistics)"


def observation(guess: Guess, hints: Hints, recorded_shape: tuple[int, ...] | None) -> tuple[Observation, list[Layer]]:
    """The observation, and the layers that turn it into what the first weight takes."""
    first_weight = guess.variables.first_weight_shape
    takes_pixels = guess.layers.takes_pixels
    one_hot = encoding.of_space(hints.observation_space)
    if one_hot is not None and first_weight[:1] == (one_hot.width,):
        return Observation(one_hot.input_shape, "int64"), [one_hot]

    statistics_shape = _shape_of_statistics(guess, hints)
    if statistics_shape is None:
        guess.variables.assume(NOT_NORMALISED)
    if takes_pixels:
        guess.variables.assume("pixels are uint8 and the network divides them by 255")

    shape = recorded_shape
    if shape is None:
        shape = hints.obs_shape or _shape_from_env(guess, hints)
    if shape is None:
        shape = statistics_shape
    if shape is None:
        channels, inputs = first_weight[2:3], first_weight[:1]
        shape = (84, 84, *channels) if takes_pixels else inputs
        guess.variables.assume(f"an observation has the shape {','.join(map(str, shape))} (--obs-shape)")
    return Observation(shape, "uint8" if takes_pixels else "float32"), []


def _shape_of_statistics(guess: Guess, hints: Hints) -> tuple[int, ...] | None:
    if guess.layers.moments_shape is not None:
        return guess.layers.moments_shape
    if hints.statistics is not None:
        shape = hints.statistics.mean.shape
        inputs = guess.variables.first_weight_shape[:1]
        fits = guess.layers.takes_pixels or (np.prod(shape),) == inputs
        return shape if fits else inputs  # so that the error blames the statistics
    arrays = guess.variables.arrays
    return arrays["ob_rms/mean"].shape if "ob_rms/mean" in arrays else None


def _shape_from_env(guess: Guess, hints: Hints) -> tuple[int, ...] | None:
    """None if the first weight does not fit it, as that of an Atari policy does not fit the raw frames."""
    space = hints.observation_space
    first_weight = guess.variables.first_weight_shape
    if not isinstance(space, spaces.Box):
        return None
    if guess.layers.takes_pixels:
        return space.shape if space.shape[2:] == first_weight[2:3] else None
    return space.shape if (space.low.size,) == first_weight[:1] else None
