"""The name by which a state of `env.sim` that an earlier release pickled finds its class."""

from ....old_mujoco_py.simulation import MjSimState as State  # noqa: F401
