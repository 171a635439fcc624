"""The spaces, which ``baselines_ckpt.spaces`` defines."""

from ..spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, describe

__all__ = ["Box", "Dict", "Discrete", "MultiBinary", "MultiDiscrete", "Space", "describe"]
