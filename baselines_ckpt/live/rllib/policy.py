"""What all of RLlib's policies have in common: weights, and the statistics of their observation filters."""

from __future__ import annotations

import abc
from typing import Mapping

import numpy as np

from ...checkpoint import Checkpoint, plain_name
from ...errors import CheckpointError
from ...formats.rllib import as_checkpoint, settings
from ...network import roles
from ...protocols.ray import MeanStdFilter, Weights
from ..adapter import Adapter
from ..matching import Slot
from . import filters


class PolicyAdapter(Adapter):
    """Translates between named arrays and the form in which RLlib gets and sets weights."""

    default_format = "safetensors"

    def slots(self) -> dict[str, Slot]:
        slots = {}
        for name, array in as_checkpoint(self._get_weights()).items():
            slots[name] = Slot(array.shape, array.dtype)
        for name, array in filters.get_statistics(self._filters()).items():
            slots[name] = Slot(array.shape, array.dtype, trainable=False, optional=True)
        return slots

    def get(self, policy_only: bool) -> Checkpoint:
        weights = as_checkpoint(self._get_weights())
        if weights.left_out:
            raise CheckpointError(f"{weights.left_out[0]!r} in the policy's state is no array, so it cannot be kept")
        if policy_only and weights.named:
            weights = roles.policy_part(weights)
        arrays = {name: array.copy() for name, array in weights.items()}  # RLlib's arrays are views of live tensors
        observation_filters = self._filters()
        arrays.update(filters.get_statistics(observation_filters))
        config = self._settings()
        for observation_filter in observation_filters.values():
            config.update(settings.of_filter(observation_filter))
        return Checkpoint(arrays, {**self.metadata(), settings.KEY: config})

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        # RLlib's setters take the whole state, so a partial load is filled up with the current weights.
        current = self._get_weights()
        arrays = {}
        for name, old in as_checkpoint(current).items():
            arrays[name] = np.require(values.get(name, old), requirements="W")  # writable, or torch warns

        weights: Weights
        if isinstance(current, dict):
            weights = {name: arrays.get(plain_name(name), old) for name, old in current.items()}
        else:
            weights = list(arrays.values())
        statistics = {name: array for name, array in values.items() if name not in arrays}
        self._set_everywhere(weights, statistics)

    @abc.abstractmethod
    def _get_weights(self) -> Weights: ...

    @abc.abstractmethod
    def _settings(self) -> settings.Settings:
        """What export needs of the config and the spaces."""

    @abc.abstractmethod
    def _filters(self) -> dict[str, MeanStdFilter]:
        """The policy's filters, each by the scope under which its statistics are saved."""

    @abc.abstractmethod
    def _set_everywhere(self, weights: Weights, statistics: Mapping[str, np.ndarray]) -> None:
        """Set every copy of the policy and of its filters."""
