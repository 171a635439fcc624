"""Count the steps and returns of gym's and Gymnasium's envs, and of vector envs in the style of Baselines.

cloudpickle sends a class of ``__main__`` to a worker with its methods, hooks included. So these hold nothing but the
stock method, and reach all else through modules and functions, which it sends by name.
"""

from __future__ import annotations

import inspect
import weakref
from types import ModuleType
from typing import Any, Sequence, cast

import numpy as np

from ..live.normalisation import layers_of
from . import events
from .episodes import Episodes
from .moves import Trail, numbers
from .patches import Method, Patches

_GYMS = ("gym.core", "gymnasium.core")
# By the last part of the name, since projects carry their own copies under any package.
_HOMES_OF_VECTORS = ("vec_env", "base_vec_env", "vector_env")


def is_home(module: str) -> bool:
    return module in _GYMS or module.rpartition(".")[2] in _HOMES_OF_VECTORS


def hook(module: ModuleType, patches: Patches) -> None:
    # gym gives an env of 2017 its `_step` and `_reset` as `step` and `reset`.
    wraps = {"step": _step, "_step": _step, "reset": _reset, "_reset": _reset}
    wraps.update(step_wait=_step_wait, step_async=_step_async)
    for name in ("Env", "VecEnv", "VectorEnv"):
        if isinstance(vars(module).get(name), type):
            patches.on_family(vars(module)[name], wraps)


def _step(stock: Method) -> Method:
    """This runs at every step and in every wrapper, so the usual signature gets a hook that Python calls faster."""

    def usual_step(env: object, action: object) -> Any:
        thread = events.threads.this
        if thread.in_env:
            return stock(env, action)
        thread.in_env = True
        try:
            outcome = stock(env, action)
        finally:
            thread.in_env = False
        _count(env, (action,), outcome)
        return outcome

    def step(env: object, *args: Any, **kwargs: Any) -> Any:
        thread = events.threads.this
        was_inside, thread.in_env = thread.in_env, True
        try:
            outcome = stock(env, *args, **kwargs)
        finally:
            thread.in_env = was_inside
        if not was_inside:
            _count(env, args, outcome)
        return outcome

    parameters = inspect.signature(stock, follow_wrapped=False).parameters
    is_usual = [str(each.replace(annotation=each.empty)) for each in parameters.values()] == ["self", "action"]
    return usual_step if is_usual else step


def _count(env: object, arguments: Sequence[object], outcome: Any) -> None:
    watch = events.watch
    if watch is None:
        return
    followed = watch.envs.get(id(env)) or _follow(watch, env)
    if followed.is_usual and outcome[2] is False and (len(outcome) == 4 or outcome[3] is False):
        watch.steps += 1
        followed.reward += outcome[1]
    else:
        followed.count(outcome, arguments)
    if (watch.steps >= watch.pause_at or watch.alarms) and not events.threads.this.in_model:
        watch.observer.pause()
        watch.record_if_due()


def _step_wait(stock: Method) -> Method:
    """The innermost vector's rewards are the true ones, as VecNormalize scales them."""

    def step_wait(env: object, *args: Any, **kwargs: Any) -> Any:
        outcome = stock(env, *args, **kwargs)
        thread = events.threads.this
        if thread.rewards is None and isinstance(outcome, (tuple, list)):
            thread.rewards = outcome[1]
        return outcome

    return _step(step_wait)


def _reset(stock: Method) -> Method:
    uncounted = _uncounted(stock)

    def reset(env: object, *args: Any, **kwargs: Any) -> Any:
        watch = events.watch
        if watch is None or events.threads.this.in_env:
            return stock(env, *args, **kwargs)
        followed = watch.envs.get(id(env)) or _follow(watch, env)
        followed.cut()
        observation = uncounted(env, *args, **kwargs)
        if watch.recorder.opens_at is not None:
            followed.begin_episode(observation)
        return observation

    return reset


def _step_async(stock: Method) -> Method:
    uncounted = _uncounted(stock)

    def step_async(env: object, *args: Any, **kwargs: Any) -> Any:
        watch = events.watch
        if watch is not None and watch.recorder.is_on and args and not events.threads.this.in_env:
            (watch.envs.get(id(env)) or _follow(watch, env)).trail.action = numbers(args[0])
        return uncounted(env, *args, **kwargs)

    return step_async


def _uncounted(stock: Method) -> Method:
    """Steps inside it, such as Atari's no-ops, are not the program's."""

    def method(*args: Any, **kwargs: Any) -> Any:
        thread = events.threads.this
        before, thread.in_env = thread.in_env, True
        try:
            return stock(*args, **kwargs)
        finally:
            thread.in_env, thread.rewards = before, None

    return method


def _follow(watch: events.Watch, env: object) -> Followed:
    followed = watch.envs[id(env)] = Followed(watch, env)
    watch.recorder.trails[id(env)] = followed.trail
    for by_id in (watch.envs, watch.recorder.trails):
        weakref.finalize(env, by_id.pop, id(env), None)
    watch.observer.before_env(env)
    return followed


class Followed:
    """An env that the program itself calls."""

    def __init__(self, watch: events.Watch, env: object) -> None:
        self._watch = watch
        self._envs = _size_of_vector(env)
        self.episodes = Episodes(watch.returns.append)
        self.trail = Trail(env)
        #: Whether it is a single env that has given a step of gym's form, with one number as its reward.
        self.is_usual = False
        #: The sum over the steps that ``episodes`` has yet to hear of.
        self.reward = 0.0

    def cut(self) -> None:
        self._catch_up()
        self.episodes.cut()

    def begin_episode(self, observation: object) -> None:
        has_info = isinstance(observation, tuple) and len(observation) == 2 and isinstance(observation[1], dict)
        self.trail.observe(cast(Any, observation)[0] if has_info else observation, [True] * (self._envs or 1))

    def _catch_up(self) -> None:
        if self.reward:
            self.episodes.note_one(self.reward, False, None)
        self.reward = 0.0

    def count(self, outcome: Any, arguments: Sequence[object]) -> None:
        """``outcome`` has one flag for the end of an episode in gym, and two in Gymnasium."""
        self._watch.steps += self._envs or 1
        try:
            if self._envs:
                thread = events.threads.this
                rewards, thread.rewards = thread.rewards, None
                dones = outcome[2] if len(outcome) == 4 else map(max, outcome[2], outcome[3])
                self.episodes.note(outcome[1] if rewards is None else rewards, dones, outcome[-1])
            else:
                self._catch_up()
                self.episodes.note_one(outcome[1], outcome[2] or (len(outcome) == 5 and outcome[3]), outcome[-1])
                self.is_usual = len(outcome) in (4, 5) and isinstance(outcome[1], (int, float, np.number))
            if self._watch.recorder.is_on:
                self._record(outcome, arguments)
        except (TypeError, ValueError, LookupError):
            pass  # It has rewards of its own kind, and so no score, which `--keep_best` reports.

    def _record(self, outcome: Any, arguments: Sequence[object]) -> None:
        self.is_usual = False
        if arguments:
            self.trail.action = numbers(arguments[0])
        self.trail.observe(outcome[0], outcome[2] if self._envs else [False])  # only a vector resets by itself
        self._watch.recorder.close_if_full(self.trail, self._watch.steps)


def _size_of_vector(env: object) -> int:
    """0 for a single env."""
    return next((int(own["num_envs"]) for own in layers_of(env) if "num_envs" in own), 0)


def id_of(env: object) -> str | None:
    """The id under which it was made, if this process can see that."""
    for own in layers_of(env):
        env_id = getattr(own.get("spec"), "id", None)
        if isinstance(env_id, str):
            return env_id
    return None
