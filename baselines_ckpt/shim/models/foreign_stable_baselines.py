"""Let stable-baselines' `load` open a save whose pickled parts are for another Python, or for the real gym."""

from __future__ import annotations

import os
import sys
from types import ModuleType
from typing import Any, Callable, Mapping

from ... import compat, formats, spaces
from ...errors import CheckpointError, warn
from ...network.description.layers import ACTIVATIONS
from ..patching import wrap_now

_WAY_ON = "load it on the Python that saved it, or build the model and call load_parameters with this file"


def hook(base_class: ModuleType) -> None:
    wrap_now(base_class, "BaseRLModel._load_from_file", _load_from_file)


def _load_from_file(
    stock: Callable[..., object], load_path: Any, load_data: bool = True, custom_objects: Any = None
) -> object:
    try:
        return stock(load_path, load_data, custom_objects)
    except (AttributeError, ImportError, TypeError) as error:
        if not isinstance(load_path, (str, os.PathLike)):
            raise
        cause = f"{load_path} holds objects of another Python or gym ({error})"

    weights = formats.read(load_path if os.path.exists(load_path) else f"{load_path}.zip")
    parameters = {f"{name}:0": weights[name] for name in weights} if weights.named else list(weights.values())
    if not load_data:
        return None, parameters
    try:
        data = _data(weights.metadata, custom_objects or {})
    except CheckpointError as error:
        raise CheckpointError(f"{cause}, and {error}; {_WAY_ON}") from None
    warn(f"{cause}. Its weights and plain settings are loaded; to train on, give its schedules and noise again")
    return data, parameters


def _data(metadata: Mapping[str, Any], given: Mapping[str, object]) -> dict[str, object]:
    settings = metadata.get("stable_baselines")
    if not settings or metadata["algorithm"] == "her":
        raise CheckpointError("its settings cannot be rebuilt")
    rebuilders: dict[str, Callable[[Any], object]] = {
        "policy": _policy_class,
        "policy_kwargs": lambda kwargs: {name: _argument(name, value) for name, value in kwargs.items()},
        "observation_space": _space,
        "action_space": _space,
    }
    data = {name: _with_infinity(value) for name, value in settings["hyperparameters"].items()}
    data.update({name: rebuild(settings.get(name)) for name, rebuild in rebuilders.items() if name not in given})
    return {**data, **given}


def _with_infinity(value: object) -> object:
    if isinstance(value, list):
        return [_with_infinity(each) for each in value]
    return float(value) if isinstance(value, str) and value in ("inf", "-inf") else value


def _policy_class(policy: Mapping[str, object]) -> type:
    """Only one that the program has defined already, so that the save chooses no import."""
    module, _, name = str(policy["class"]).rpartition(".")
    kind = getattr(sys.modules.get(module or "__main__"), "__dict__", {}).get(name)
    if not isinstance(kind, type) or not issubclass(kind, sys.modules["stable_baselines.common.policies"].BasePolicy):
        raise CheckpointError(f"its policy {policy['class']!a} is not defined here")
    return kind


def _argument(name: str, value: object) -> object:
    if not isinstance(value, dict) or "function" not in value:
        return value
    module, _, function = str(value["function"]).rpartition(".")
    if "keywords" in value or not module.startswith("tensorflow") or function not in ACTIVATIONS:
        raise CheckpointError(f"its {name!a} cannot be rebuilt")
    return getattr(compat.tf.nn, function)


def _space(stored: object) -> object:
    space = None if stored is None else spaces.from_json(stored)
    kinds = compat.gym.spaces
    if isinstance(space, spaces.Box):
        return kinds.Box(space.low, space.high, dtype=space.low.dtype)
    if isinstance(space, spaces.MultiDiscrete):
        return kinds.MultiDiscrete(space.sizes)
    if isinstance(space, (spaces.Discrete, spaces.MultiBinary)):
        return getattr(kinds, type(space).__name__)(space.n)
    raise CheckpointError("its spaces cannot be rebuilt")
