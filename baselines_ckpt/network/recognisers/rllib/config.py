"""The settings that an RLlib save records. They are JSON from a file, so each is checked as it is read."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple

from .... import spaces
from ....formats.parts.buffers import PARSE_ERRORS
from ....formats.rllib import settings
from ...description.layers import ACTIVATIONS, Layers, Pair
from ...errors import UnknownNetwork, UnusableNetwork
from ..hints import Hints
from ..variables import NAMED_ACTIVATIONS

_DEPRECATED = -1  # the value of an option that RLlib has retired
_MAX_NUMBER = 10**8
_MAX_STRIDE = 4096
_ATARI_FRAME = (84, 84)
# The strides of RLlib's default convolutions, by the height and width of the image.
_DEFAULT_STRIDES: dict[tuple[int, ...], list[object]] = {
    (480, 640): [[14, 18], 4, 1],
    (240, 320): [[7, 9], 4, 1],
    (96, 96): [4, 2, 2],
    (84, 84): [4, 2, 1],
    (64, 64): [2, 2, 2, 2],
    (42, 42): [2, 2, 1],
    (10, 10): [2, 2],
}


class ConvFilter(NamedTuple):
    strides: Pair
    padding: str  # only the new API stack lets the user choose


class Config:
    """What the save records, or else what the user says, or else RLlib's default. It notes what it had to assume."""

    def __init__(self, metadata: Mapping[str, object], hints: Hints) -> None:
        recorded = metadata.get(settings.KEY)
        self._settings: Mapping[str, Any] = recorded if isinstance(recorded, dict) else {}
        self.hints = hints
        self.assumptions: list[str] = []
        self.policy_id = str(metadata.get("policy", ""))
        self.algorithm = self.text("algorithm")

    def assume(self, clause: str) -> None:
        self.assumptions.append(clause)

    def has(self, name: str) -> bool:
        return name in self._settings

    def is_on(self, name: str, default: bool = False) -> bool:
        value = self._settings.get(name, default)
        return bool(value) and value != _DEPRECATED

    def text(self, name: str) -> str | None:
        value = self._settings.get(name)
        return value if isinstance(value, str) and value.isprintable() else None

    def number(self, name: str, default: float) -> float:
        value = self._settings.get(name, default)
        if not isinstance(value, (int, float)) or not abs(value) <= _MAX_NUMBER:
            raise _malformed(name)
        return value

    def items(self, name: str, default: list[Any] | None = None) -> list[Any]:
        value = self._settings.get(name, default) or []
        if not isinstance(value, list):
            raise _malformed(name)
        return value

    def section(self, name: str) -> Config:
        value = self._settings.get(name, {})
        if not isinstance(value, dict):
            raise _malformed(name)
        return Config({settings.KEY: value}, self.hints)

    def filter_limit(self) -> float | None:
        """Where the observation filter clips, if it does."""
        options = self.section("filter")
        is_unlimited = not options.is_on("clip") or options._settings["clip"] == float("inf")
        return None if is_unlimited else options.number("clip", 0)

    def activation(self, option: str, default: str) -> Layers:
        """The layer that an option such as ``fcnet_activation`` names, or none if it is linear."""
        if option == "fcnet_activation" and not self.is_on("has_config"):
            if self.hints.activation is not None:
                return (ACTIVATIONS[self.hints.activation],)
            self.assume(f"the activation is {default}, as the config was not saved with the weights (--activation)")
        name = self._settings.get(option, default)
        if name is None:
            return ()

        library, _, function = str(name).rpartition(".")  # a class or a function is recorded with its module
        if library.partition(".")[0] in ("", "torch", "tensorflow", "keras"):
            function = function.lower()
            if function in ("linear", "identity"):
                return ()
            if function in NAMED_ACTIVATIONS:
                return (NAMED_ACTIVATIONS[function],)
        raise UnknownNetwork(f"it is an RLlib policy with the activation {name!r}, which export lacks")

    def fcnet_activation(self, default: str = "tanh") -> Layers:
        """That of the old API stack's fully connected model, which also applies it to the ``post_fcnet_hiddens``."""
        if self.has("fcnet_hiddens") and not self.items("fcnet_hiddens"):
            return self.activation("post_fcnet_activation", "relu")
        return self.activation("fcnet_activation", default)

    def conv_filters(self, count: int) -> list[ConvFilter]:
        specs = self.items("conv_filters")
        if not specs:
            size = self.image_size()
            specs = [[None, None, strides] for strides in _DEFAULT_STRIDES.get(size, [])]
            if not self.is_on("has_config"):
                self.assume(f"the convolutions are RLlib's default for images of {size[0]} by {size[1]}")
        if len(specs) != count:
            raise UnusableNetwork(
                f"it is an RLlib policy with {count} convolutions, whose strides are not known; "
                "export the checkpoint from its trial's folder, which has the config, or give the right --obs-shape"
            )
        return [_conv_filter(spec) for spec in specs]

    def conv_count(self) -> int:
        return len(self.items("conv_filters") or _DEFAULT_STRIDES.get(self.image_size(), []))

    def image_size(self) -> tuple[int, ...]:
        space = self.space("observation_space")
        if isinstance(space, spaces.Box) and len(space.shape) == 3:
            return space.shape[:2]
        if self.hints.obs_shape is not None and len(self.hints.obs_shape) == 3:
            return self.hints.obs_shape[:2]
        self.assume("images are 84 by 84 (--obs-shape)")
        return _ATARI_FRAME

    def space(self, name: str) -> spaces.Space | None:
        """None if the space was not saved, or is of a kind that export has no use for."""
        try:
            return spaces.from_json(self._settings[name]) if name in self._settings else None
        except spaces.UnknownSpace:
            return None
        except PARSE_ERRORS:
            raise _malformed(name) from None


def _malformed(name: str) -> UnusableNetwork:
    return UnusableNetwork(f"the {name} in its RLlib config is malformed; export the checkpoint that RLlib wrote")


def _conv_filter(spec: object) -> ConvFilter:
    """From RLlib's [channels, kernel, strides] or [channels, kernel, strides, padding]."""
    if not isinstance(spec, list) or len(spec) < 3:
        raise _malformed("conv_filters")
    strides = spec[2] if isinstance(spec[2], list) else [spec[2], spec[2]]
    if len(strides) != 2 or not all(isinstance(stride, int) and 0 < stride <= _MAX_STRIDE for stride in strides):
        raise _malformed("conv_filters")
    return ConvFilter((strides[0], strides[1]), "SAME" if spec[3:] in ([], ["same"]) else "VALID")
