"""``--play``, for master and for 0.1.5."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, Callable, Mapping, Sequence

import numpy as np
from typing_extensions import Protocol

from ... import signals
from ...compat import display
from ...compat.stack import LEGACY
from ...errors import warn

#: From the observations, the state and the ends of episodes to the actions, the values, the next state and more.
Step = Callable[[Any, Any, np.ndarray], Sequence[Any]]


class Model(Protocol):
    step: Callable[..., Sequence[Any]]


class Env(Protocol):
    """A vectorised env, or the single one that deepq and trpo_mpi get for Atari."""

    def reset(self) -> object: ...
    def step(self, actions: Any) -> tuple[Any, ...]: ...
    def render(self) -> object: ...
    def close(self) -> None: ...


def step_of_master(model: Model) -> Step:
    def step(observations: object, state: object, dones: np.ndarray) -> Sequence[Any]:
        return model.step(observations) if state is None else model.step(observations, S=state, M=dones)

    return step


def play(step: Step, state: object, env: Env) -> None:
    """Print each episode's return until a signal comes, and then exit as a stopped run does."""
    is_vectorised = hasattr(env, "num_envs")
    is_shown = _has_display()
    if not is_shown:
        warn("there is no display, so --play only prints the returns")

    # Without a handler of ours, pygame would install one that turns SIGTERM into a window event.
    with signals.held() as received:
        try:
            observations, dones = env.reset(), np.zeros(getattr(env, "num_envs", 1), bool)
            while not received:
                actions, _, state, *_ = step(observations, state, dones)
                observations, _, done, infos = env.step(actions if is_vectorised else actions[0])
                dones = np.atleast_1d(done)
                _print_returns(infos if is_vectorised else [infos])
                is_shown = is_shown and _show(env)
                if not is_vectorised and done:
                    observations = env.reset()
        except (EOFError, ConnectionError):
            if not received:  # else the signal has ended the envs' processes too
                raise
        with contextlib.suppress(EOFError, ConnectionError):
            env.close()
        signals.exit_for(received[0])


def _print_returns(infos: Sequence[Mapping[str, Any]]) -> None:
    """Baselines' Monitor sees the rewards before they are clipped, scaled or normalised, and all lives of a game."""
    for info in infos:
        if "episode" in info:
            print(f"episode_rew={float(info['episode']['r'])}", flush=True)


def _has_display() -> bool:
    if LEGACY and sys.platform.startswith("linux"):  # gym 0.15 draws with pyglet, which knows only X
        return bool(os.environ.get("DISPLAY"))
    return display.is_available()


def _show(env: Env) -> bool:
    """False if the env cannot be shown. Each drawing library has errors of its own for that."""
    try:
        env.render()
    except (EOFError, ConnectionError):
        raise
    except Exception as error:
        warn(f"the env cannot be shown, so --play only prints the returns ({type(error).__name__}: {error})")
        return False
    return True
