"""What a save of stable-baselines tells beside its arrays. A file can hold anything, so each value is checked here."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....errors import printable
from ....formats.parts.buffers import PARSE_ERRORS
from ... import records, spaces
from ...errors import UnusableNetwork
from ...layers import ACTIVATIONS, Activation

ACTOR_CRITICS = ("a2c", "acer", "acktr", "ppo1", "ppo2", "trpo")
ALGORITHMS = (*ACTOR_CRITICS, "dqn", "ddpg", "sac", "td3")
GOAL_PARTS = ("observation", "achieved_goal", "desired_goal")  # in the order in which her joins them

_STOCK_DEPTH = 2  # every stock policy has layers=[64, 64]


class Depths(NamedTuple):
    """How many hidden layers an actor-critic has in each part."""

    shared: int
    policy: int
    value: int


@dataclass(frozen=True)
class Settings:
    algorithm: str
    observation_space: spaces.Space
    action_space: spaces.Space
    #: her's observations. The observation space is that of their parts joined.
    goal_space: spaces.Dict | None

    policy_class: str
    #: A class of the user's own can pass arguments to the stock one that the save does not show.
    is_stock: bool
    #: The activations that such a class names in its code, if its code was saved.
    mentioned_activations: tuple[str, ...]
    has_own_cnn: bool
    #: What ``act_fun`` was: a known activation, the name of another function, or None if it was not given.
    act_fun: Activation | str | None
    #: The length of ``layers`` and the parts of ``net_arch``, where the save tells them.
    depth: int | None
    net_arch: Depths | None

    # ddpg's
    observation_range: tuple[float, float]
    normalize_observations: bool

    @classmethod
    def from_json(cls, stored: Any) -> Settings:
        try:
            return _parse(stored)
        except PARSE_ERRORS as error:
            raise UnusableNetwork(
                f"its stable-baselines settings are incomplete or damaged ({str(error)[:80]!a}); "
                "load it with stable-baselines 2.10 and save it again"
            ) from None

    @property
    def full_algorithm(self) -> str:
        return "her" if self.goal_space else self.algorithm

    @property
    def input_width(self) -> int:
        """How many numbers an observation is once it is one-hot encoded and flattened."""
        return _width(self.observation_space)

    @property
    def output_width(self) -> int:
        return _width(self.action_space)


def _width(space: spaces.Space) -> int:
    if isinstance(space, spaces.Box):
        return space.low.size
    if isinstance(space, spaces.MultiDiscrete):
        return sum(space.sizes)
    assert not isinstance(space, spaces.Dict)
    return space.n


def _parse(stored: Any) -> Settings:
    if stored["algorithm"] not in ALGORITHMS:
        raise ValueError("the algorithm is unknown")
    policy_class = str(stored["policy"]["class"] or "of its own")
    is_stock = policy_class.startswith("stable_baselines.")
    mentions = [str(word) for word in stored["policy"].get("mentions", [])]
    arguments = stored["policy_kwargs"]
    hyperparameters = stored["hyperparameters"]

    has_own_cnn = "cnn_extractor" in mentions
    if "cnn_extractor" in arguments:
        has_own_cnn = arguments["cnn_extractor"]["function"] != "stable_baselines.common.policies.nature_cnn"
    depth = _STOCK_DEPTH if is_stock else None
    if arguments.get("layers") is not None:
        depth = len(arguments["layers"])
    goal_space = None
    if "goal_space" in stored:
        goal_space = spaces.Dict({name: space_from_json(stored["goal_space"]["spaces"][name]) for name in GOAL_PARTS})
    low, high = hyperparameters.get("observation_range", ("-inf", "inf"))

    return Settings(
        algorithm=stored["algorithm"],
        observation_space=space_from_json(stored["observation_space"]),
        action_space=space_from_json(stored["action_space"]),
        goal_space=goal_space,
        policy_class=printable(policy_class.rpartition(".")[2][:80]),
        is_stock=is_stock,
        mentioned_activations=tuple(printable(word[:80]) for word in mentions if word != "cnn_extractor"),
        has_own_cnn=has_own_cnn,
        act_fun=_activation(arguments["act_fun"]) if "act_fun" in arguments else None,
        depth=depth,
        net_arch=None if arguments.get("net_arch") is None else _depths(arguments["net_arch"]),
        observation_range=(float(low), float(high)),
        normalize_observations=bool(hyperparameters.get("normalize_observations")),
    )


def _activation(stored: Any) -> Activation | str:
    path = stored["function"] or "a function of its own"
    name, keywords = path.rpartition(".")[2], stored.get("keywords") or {}
    if path.startswith("tensorflow") and name in ACTIVATIONS:
        if not keywords:
            return ACTIVATIONS[name]
        if name == "leaky_relu" and list(keywords) == ["alpha"]:
            return Activation(name, float(keywords["alpha"]))
    return printable(path[:120])


def _depths(net_arch: Any) -> Depths:
    shared = 0
    for entry in net_arch:
        if isinstance(entry, dict):  # stable-baselines ignores whatever follows it
            return Depths(shared, len(entry.get("pi", [])), len(entry.get("vf", [])))
        if entry != "lstm":
            shared += 1
    return Depths(shared, 0, 0)


def space_from_json(stored: Any) -> spaces.Space:
    kind = stored["type"]
    if kind == "Discrete":
        return spaces.Discrete(_count(stored["n"]))
    if kind == "MultiBinary":
        return spaces.MultiBinary(_count(stored["n"]))
    if kind == "MultiDiscrete":
        return spaces.MultiDiscrete(tuple(_count(size) for size in stored["nvec"]))
    if kind != "Box":
        raise ValueError("a space is of an unknown kind")

    shape = tuple(_count(length) for length in stored["shape"])
    if len(shape) > records.MAX_AXES or np.prod(shape, dtype=float) > records.MAX_OBSERVATION:
        raise ValueError("a space is too large")
    dtype = np.dtype(str(stored["dtype"]))
    if dtype.kind not in "biuf":
        raise ValueError("a space does not hold numbers")
    return spaces.Box(_bound(stored["low"], shape, dtype), _bound(stored["high"], shape, dtype))


def _bound(stored: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    if isinstance(stored, list):
        return np.array([float(number) for number in stored]).astype(dtype).reshape(shape)
    return np.broadcast_to(np.array(float(stored)).astype(dtype), shape)


def _count(value: object) -> int:
    if type(value) is not int or not 0 < value <= records.MAX_OBSERVATION:
        raise ValueError("a size is out of range")
    return value
