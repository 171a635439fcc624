"""The same weights as Baselines lays them out, which is how ``layers`` wants them, and as torch does."""

from __future__ import annotations

from typing import Mapping

import numpy as np

#: What torch calls the parameters of an LSTM.
LSTM_PARAMETERS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def to_torch(weight: np.ndarray) -> np.ndarray:
    """[inputs, outputs] becomes [outputs, inputs], and a kernel [outputs, inputs, height, width]."""
    return weight.transpose(3, 2, 0, 1) if weight.ndim == 4 else weight.T


def from_torch(weight: np.ndarray) -> np.ndarray:
    return weight.transpose(2, 3, 1, 0) if weight.ndim == 4 else weight.T


def swap_gates(array: np.ndarray, axis: int = 0) -> np.ndarray:
    """From either order of an LSTM's gates to the other.

    Baselines has input, forget, output, candidate. In torch and Keras the candidate comes before the output gate.
    """
    first, second, third, fourth = np.split(array, 4, axis)
    return np.concatenate([first, second, fourth, third], axis)


def lstm_from_keras(kernel: np.ndarray, recurrent_kernel: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    """The variables of a ``layers.Lstm``. Raises ValueError if these do not make an LSTM."""
    if not kernel.shape[1:] == recurrent_kernel.shape[1:] == bias.shape == (4 * len(recurrent_kernel),):
        raise ValueError("the weights of an LSTM do not fit each other")
    return {"wx": swap_gates(kernel, axis=1), "wh": swap_gates(recurrent_kernel, axis=1), "b": swap_gates(bias)}


def lstm_from_torch(parameters: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The same for torch's LSTM_PARAMETERS, of whose two biases only the sum matters."""
    bias = np.stack([parameters["bias_ih"], parameters["bias_hh"]]).sum(axis=0)
    return lstm_from_keras(parameters["weight_ih"].T, parameters["weight_hh"].T, bias)


def lstm_to_torch(wx: np.ndarray, wh: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
    """LSTM_PARAMETERS, from the variables of a ``layers.Lstm``."""
    return dict(zip(LSTM_PARAMETERS, [swap_gates(wx.T), swap_gates(wh.T), swap_gates(b), np.zeros_like(b)]))


def inputs_by_pixel(weight: np.ndarray, channels: int) -> np.ndarray:
    """For a weight, [inputs, outputs], that takes an image flattened channel by channel, as torch flattens.

    The result takes it flattened pixel by pixel, as TensorFlow does.
    """
    return weight.reshape(channels, -1, weight.shape[1]).transpose(1, 0, 2).reshape(weight.shape)


def inputs_by_channel(weight: np.ndarray, channels: int) -> np.ndarray:
    """Undoes ``inputs_by_pixel``."""
    return weight.reshape(-1, channels, weight.shape[1]).transpose(1, 0, 2).reshape(weight.shape)


def side_by_side(left: np.ndarray, right: np.ndarray, same_input: bool) -> np.ndarray:
    """The weight, [inputs, outputs], of two dense layers as one. Unless they share their input, that is joined too."""
    if same_input:
        return np.hstack([left, right])
    above, below = np.zeros((len(left), right.shape[1]), left.dtype), np.zeros((len(right), left.shape[1]), left.dtype)
    return np.block([[left, above], [below, right]])
