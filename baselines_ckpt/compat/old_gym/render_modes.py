"""`render(mode)` for Gymnasium's envs, which expect to be told one mode before they are made."""

from __future__ import annotations

from typing import Any, Callable

from ...protocols.gym import GymnasiumEnv
from .. import display
from . import error


def with_old_keys(metadata: dict[str, Any]) -> dict[str, Any]:
    old_keys = {"render.modes": metadata.get("render_modes", [])}
    if metadata.get("render_fps"):
        old_keys["video.frames_per_second"] = metadata["render_fps"]
    return {**old_keys, **metadata}


def render(env: GymnasiumEnv, draw: Callable[[], Any], mode: str, window: display.Window) -> Any:
    """Render an unwrapped env, whose own `render` is `draw`."""
    if env.render_mode not in (None, "rgb_array"):
        return draw()  # Whoever made the env has chosen.
    modes = env.metadata.get("render_modes") or env.metadata.get("render.modes", ())
    if mode != "human":
        if mode not in modes:
            raise error.UnsupportedMode(f"{env} has no render mode {mode!r}; it has {list(modes)}")
        return _draw_in_mode(env, draw, mode)

    # Gymnasium's "human" mode would go on to draw at every step, so we show text or frames ourselves.
    if "ansi" in modes:
        print(_draw_in_mode(env, draw, "ansi"), end="")
        return None
    if "rgb_array" not in modes:
        return _draw_in_mode(env, draw, "human")
    if display.is_available():
        window.imshow(_draw_in_mode(env, draw, "rgb_array"))
    else:
        display.warn_once_that_there_is_none()
    return window.isopen


def _draw_in_mode(env: GymnasiumEnv, draw: Callable[[], Any], mode: str) -> Any:
    chosen = env.render_mode
    if chosen == mode:
        return draw()
    env.render_mode = mode
    try:
        return draw()
    finally:
        env.render_mode = chosen
