"""The description of a policy, and the ways to arrive at one."""

from .comparison import difference

__all__ = ["difference"]
