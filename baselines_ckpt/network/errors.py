"""The error of a save whose network cannot be rebuilt."""

from ..errors import CheckpointError

# The remedy that many of them end with.
SAVE_IT_AGAIN = "load it into its model and save it with baselines_ckpt, which records the network"


class UnusableNetwork(CheckpointError):
    """The message is a clause about the save, such as "it lacks pi/w", to follow "cannot export PATH: "."""


class UnknownNetwork(UnusableNetwork):
    """A network of the user's own. ``recognise`` adds the remedy, which depends on the family of the save."""
