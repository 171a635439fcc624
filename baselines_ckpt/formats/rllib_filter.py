"""The former name of ``rllib.observation_filter``."""

from .rllib.observation_filter import FIELDS, SCOPE, agent_scopes, arrays, part_scopes

__all__ = ["FIELDS", "SCOPE", "agent_scopes", "arrays", "part_scopes"]
