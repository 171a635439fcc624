"""mujoco-py raised MuJoCo's warnings, and her starts an episode again when it catches one."""

from __future__ import annotations


class MujocoException(Exception):
    pass


class ignore_mujoco_warnings:
    """No generator, as scripts enter it and drop it, and it must then stay in force."""

    depth = 0

    def __enter__(self) -> None:
        ignore_mujoco_warnings.depth += 1

    def __exit__(self, *error: object) -> None:
        ignore_mujoco_warnings.depth -= 1
