"""From an env's id to the env, or to an error that names the remedy. Neither needs TensorFlow or Baselines."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import sys
from types import ModuleType
from typing import TYPE_CHECKING, cast

from ..errors import CheckpointError, require
from . import env_families, installed_gym

if TYPE_CHECKING:
    from ..protocols.gym import Env, GymnasiumEnv


def make(env_id: str) -> Env:
    """Make an env with gym 0.15's API from a current id, a retired one, or `module:Id`.

    >>> env = make("CartPole-v1")
    >>> env.seed(0), env.reset().shape
    ([0], (4,))
    """
    gym = _gym()
    name = _import_module_of(env_id)
    try:
        _check(gym, name)
    except CheckpointError:
        # Baselines is tied to an installed gym. We are not, and Gymnasium may have what that gym lacks.
        if sys.version_info < (3, 8) or not installed_gym.is_used() or not _is_installed("gymnasium"):
            raise
        gym = _stand_in()
        _check(gym, name)
    env: Env = gym.make(name)
    return env


def with_old_api(env: Env | GymnasiumEnv) -> Env:
    """An env that somebody else has made, with gym 0.15's API whichever library it is written for."""
    if "gymnasium" not in sys.modules and not installed_gym.is_env_of_gym_026(env):
        return cast("Env", env)
    from .old_gym import adapters

    return adapters.with_old_api(env)


def check(env_id: str) -> None:
    """Raise a CheckpointError if Baselines' gym does not know the id, or lacks the package that its env needs."""
    _check(_gym(), _import_module_of(env_id))


def _gym() -> ModuleType:
    if installed_gym.is_used():
        gym: ModuleType = require("gym", extra="baselines", purpose="Making an env")
        return gym
    return _stand_in()


def _stand_in() -> ModuleType:
    return importlib.import_module(".old_gym", __package__)


def _import_module_of(env_id: str) -> str:
    """Import the module of `module:Id`, which registers the env, and return the id proper."""
    module, _, name = env_id.rpartition(":")
    if not module:
        return name
    if module.startswith(".") or module.endswith(".py"):
        raise CheckpointError(f"cannot import {module}; name a module, as in maze:Maze-v0, not a file")
    if sys.version_info >= (3, 8):
        from . import imports

        imports.admit_env_module(env_id)
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise CheckpointError(
            f"cannot import {module} for the env {env_id} ({error}); install it, or put its folder on PYTHONPATH"
        ) from error
    return name


def _check(gym: ModuleType, env_id: str) -> None:
    try:
        spec = gym.spec(env_id)
    except gym.error.Error as error:
        _check_package(gym, env_id, env_families.by_name(env_id))
        if isinstance(error, CheckpointError):
            raise
        raise CheckpointError(_unknown(gym, env_id)) from error
    _check_package(gym, env_id, env_families.by_entry_point(spec.entry_point))
    if getattr(spec, "is_retired", False):
        spec.warn_if_retired()  # Once here, and not in each worker that makes the env.


def _check_package(gym: ModuleType, env_id: str, family: env_families.Family | None) -> None:
    if family is None:
        return
    is_stand_in = gym.__name__ != "gym"
    package = family.gymnasium_needs if is_stand_in else family.gym_needs
    if _is_installed(package):
        return
    if is_stand_in or sys.version_info < (3, 8) or package == family.gymnasium_needs:
        raise CheckpointError(family.advice(env_id, package))
    # On this Python the extra brings Gymnasium's package, which the installed gym cannot use.
    raise CheckpointError(
        family.advice(env_id, family.gymnasium_needs) + f", and uninstall gym {gym.__version__}, which cannot use it"
    )


def _is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def _unknown(gym: ModuleType, env_id: str) -> str:
    known = [spec.id for spec in gym.envs.registry.all()]
    similar = difflib.get_close_matches(env_id, known, cutoff=0.75)
    guess = f" (did you mean {' or '.join(similar)}?)" if similar else ""
    return f"no env has the id {env_id!r}{guess}; name an env of your own as module:Id, where the module registers it"
