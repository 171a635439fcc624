"""Decide which network a save holds. Each family of saves is a module here and a row of FAMILIES.

A family's module is loaded only for a save that its row claims.
"""

from __future__ import annotations

import importlib
import re
from typing import TYPE_CHECKING, Callable, NamedTuple, cast

from typing_extensions import Protocol

from ...checkpoint import Checkpoint
from .results import Recognition, Summary

if TYPE_CHECKING:
    from .hints import Hints

# These tell a save of RLlib that has lost its config, such as the state dict of a model.
_RLLIB_NAME = (
    r"(action_model\.)?(_hidden_layers|_convs)\.0\._model\.[01]\.weight"
    r"|(pi|af)\.net\.mlp\.0\.weight"
    r"|.+/(conv_)?value_out/kernel"
)
HER_NAME = r"(.*)main/pi/_0/kernel"  # the group is the agent's scope


class Recogniser(Protocol):
    """What a family's module has."""

    def recognise(self, weights: Checkpoint, hints: Hints) -> Recognition | None:
        """None leaves the save to the next family. Raises UnusableNetwork for one that it cannot describe."""

    def summarise(self, weights: Checkpoint) -> Summary:
        """Never raises."""


class Family(NamedTuple):
    module: str
    claims: Callable[[Checkpoint], bool]
    #: What to do with an UnknownNetwork. Without one, the advice is that for a model of Baselines.
    remedy: str | None = None

    def load(self) -> Recogniser:
        return cast(Recogniser, importlib.import_module(f"{__name__}.{self.module}"))


def _has_name(weights: Checkpoint, pattern: str) -> bool:
    return any(re.fullmatch(pattern, name) for name in weights)


#: In the order in which they are asked. Baselines' family claims every save, so it stays last.
FAMILIES = [
    Family("recorded", lambda weights: "network" in weights.metadata),
    Family(
        "rllib",
        lambda weights: "rllib" in weights.metadata or _has_name(weights, _RLLIB_NAME),
        "load it into a running RLlib with baselines_ckpt.load, and play or export it there",
    ),
    Family(
        "stable_baselines3",
        lambda weights: "stable_baselines3" in weights.metadata,
        "open it with Stable-Baselines3, and export its policy with torch.onnx.export",
    ),
    Family(
        "stable_baselines",
        lambda weights: "stable_baselines" in weights.metadata,
        "load it with stable-baselines, save model.sess with tf.train.Saver, and export that checkpoint",
    ),
    Family("her", lambda weights: _has_name(weights, HER_NAME) if weights.named else weights.algorithm == "her"),
    Family("torch_module", lambda weights: "torch_module" in weights.metadata or _has_name(weights, r".*\.weight")),
    Family("baselines", lambda weights: True),
]


def summarise(weights: Checkpoint) -> Summary:
    """The likely algorithm and the likely network, each from the first family that can tell."""
    algorithm, network = weights.algorithm, None
    for family in FAMILIES:
        if not (algorithm and network) and family.claims(weights):
            summary = family.load().summarise(weights)
            algorithm, network = algorithm or summary.algorithm, network or summary.network
    return Summary(algorithm, network)
