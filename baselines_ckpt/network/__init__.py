"""The description of a policy, and the ways to arrive at one."""
