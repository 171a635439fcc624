"""Follow the env that a ``learn`` was given: its steps, its returns, and the times at which ``learn`` waits for it."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, ContextManager, Iterator

from ...watching.episodes import Episodes
from ..algorithms import Algorithm


@contextlib.contextmanager
def followed(algorithm: Algorithm, waiting: ContextManager[None], on_return: Callable[[float], None]) -> Iterator[None]:
    env, episodes = algorithm.env, Episodes(on_return)
    is_vectorised = hasattr(env, "num_envs") or hasattr(env, "step_wait")
    innermost: object = env
    while "venv" in vars(innermost):  # VecNormalize scales the rewards
        innermost = vars(innermost)["venv"]
    true_rewards = None

    def inner_step(stock: Callable[..., Any], *args: object) -> object:
        nonlocal true_rewards
        outcome = stock(*args)
        true_rewards = outcome[1]
        return outcome

    def step(stock: Callable[..., Any], *args: object, **kwargs: object) -> object:
        outcome = wait(stock, *args, **kwargs)
        algorithm.env_calls += 1
        rewards, dones, infos = outcome[1], outcome[2], outcome[-1]
        if is_vectorised:
            episodes.note(rewards if true_rewards is None else true_rewards, dones, infos)
        else:
            episodes.note([rewards], [dones], [infos])
        return outcome

    def wait(stock: Callable[..., Any], *args: object, **kwargs: object) -> Any:
        with waiting:
            return stock(*args, **kwargs)

    with contextlib.ExitStack() as hooks:
        hooks.enter_context(_around(env, _stepping(env), step))
        hooks.enter_context(_around(env, "reset", wait))
        if innermost is not env:
            hooks.enter_context(_around(innermost, _stepping(innermost), inner_step))
        yield


def _stepping(env: object) -> str:
    """acer wraps the env that it is given, and a wrapper calls only the two halves of ``step``, if it has them."""
    return "step_wait" if hasattr(env, "step_wait") else "step"


@contextlib.contextmanager
def _around(env: object, name: str, hook: Callable[..., object]) -> Iterator[None]:
    stock, was_own = getattr(env, name), name in vars(env)
    setattr(env, name, functools.partial(hook, stock))
    try:
        yield
    finally:
        if was_own:
            setattr(env, name, stock)
        else:
            delattr(env, name)
