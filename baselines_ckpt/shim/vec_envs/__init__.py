"""Hooks in Baselines' vectorised envs."""
