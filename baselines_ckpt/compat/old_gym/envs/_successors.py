"""What turns one of Gymnasium's env classes into the class that gym had.

gym's envs are subclasses of their successors, not wrappers around them, because old code subclasses them in turn,
steps `env.unwrapped`, and assigns to `env.unwrapped.state`.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import io
from typing import TYPE_CHECKING, Any, ClassVar

from gymnasium.utils import EzPickle

from ....protocols.gym import Step
from ... import display
from ...env_families import FAMILIES
from .. import error, render_modes
from ..adapters import old_step
from ..core import Env
from ..spaces.conversion import from_gymnasium
from ..utils import seeding

if TYPE_CHECKING:
    from gymnasium import Env as _Successor
else:
    _Successor = object


def require_family(env_type: str) -> None:
    """Import the package that a family of envs needs, or name the extra that brings it."""
    family = FAMILIES[env_type]
    try:
        # gymnasium-robotics prints a notice about envs that gym never had.
        with contextlib.redirect_stderr(io.StringIO()):
            importlib.import_module(family.gymnasium_needs)
    except ImportError as cause:
        raise error.MissingExtra(family.advice(f"gym.envs.{env_type}", family.gymnasium_needs)) from cause


class OldApi(_Successor):
    """Goes before Gymnasium's class, and `Env` after it, as in `old_class`."""

    # Arguments of the successor that make it act as gym's env did.
    _defaults: ClassVar[dict[str, object]] = {}
    viewer = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # A copy is made by calling the class again: with the arguments that a subclass has recorded, or else with
        # these. The successor records all of its own, which a subclass may not take.
        copy_args = getattr(self, "_ezpickle_args", args)
        copy_kwargs = getattr(self, "_ezpickle_kwargs", kwargs)
        super().__init__(*args, **{**self._defaults, **kwargs})
        if isinstance(self, EzPickle):
            EzPickle.__init__(self, *copy_args, **copy_kwargs)
        self.action_space: Any = from_gymnasium(self.action_space)
        self.observation_space: Any = from_gymnasium(self.observation_space)
        self.metadata: dict[str, Any] = render_modes.with_old_keys(self.metadata)
        self.seed()

    def seed(self, seed: int | None = None) -> list[int]:
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def reset(self, **kwargs: Any) -> Any:
        seed = kwargs.pop("seed", None)
        if seed is not None:
            self.seed(seed)
        observation, _ = super().reset(**kwargs)
        return observation

    def step(self, action: Any) -> Step:
        return old_step(*super().step(action))

    def render(self, mode: str = "human") -> Any:
        return render_modes.render(self, super().render, mode, self._window)

    def close(self) -> None:
        self._window.close()
        del self._window  # The next `render` opens a new one.
        super().close()

    @functools.cached_property
    def _window(self) -> display.Window:
        return display.Window(self.metadata.get("render_fps"))


def old_class(module: str, successor: type, api: type[OldApi] = OldApi) -> Any:
    """The class of an env that needs nothing of its own. Pickles look for it in `module`, under gym's name."""
    name = successor.__name__.replace("Mujoco", "")  # gymnasium-robotics puts that in front
    return type(name, (api, successor, Env), {"__module__": module})
