"""The way from Baselines' command line to `baselines_ckpt.envs`."""

import importlib


def check(env_id: str) -> None:
    importlib.import_module("baselines_ckpt.envs").check(env_id)
