"""The families of envs that need a package of their own, and the extra that brings it."""

from __future__ import annotations

import re
import sys
from typing import NamedTuple

from ..errors import install_advice

ATARI_GAMES = """
    adventure air_raid alien amidar assault asterix asteroids atlantis bank_heist battle_zone beam_rider berzerk
    bowling boxing breakout carnival centipede chopper_command crazy_climber defender demon_attack double_dunk
    elevator_action enduro fishing_derby freeway frostbite gopher gravitar hero ice_hockey jamesbond journey_escape
    kangaroo krull kung_fu_master montezuma_revenge ms_pacman name_this_game phoenix pitfall pong pooyan private_eye
    qbert riverraid road_runner robotank seaquest skiing solaris space_invaders star_gunner tennis time_pilot
    tutankham up_n_down venture video_pinball wizard_of_wor yars_revenge zaxxon
""".split()  # noqa: SIM905


def atari_name(game: str) -> str:
    """How ids spell a game: `space_invaders` is `SpaceInvaders`."""
    return game.title().replace("_", "")


class Family(NamedTuple):
    extra: str
    gymnasium_needs: str
    gym_needs: str
    names: str  # A regular expression for the family's ids without their version.

    def advice(self, subject: str, package: str) -> str:
        advice = f"{subject} needs {package}; {install_advice(self.extra)}"
        if package == "mujoco_py" and sys.version_info < (3, 8):
            advice += ", and unpack MuJoCo 2.1.0 into ~/.mujoco/mujoco210"
        return advice


_GAMES = "|".join(atari_name(game) for game in ATARI_GAMES)

# The keys are the env types by which Baselines picks its wrappers and defaults.
FAMILIES = {
    "atari": Family(
        extra="atari",
        gymnasium_needs="ale_py",
        gym_needs="atari_py",
        names=f"ALE/.+|({_GAMES})(-ram)?(Deterministic|NoFrameskip)?",
    ),
    "box2d": Family(
        extra="box2d",
        gymnasium_needs="Box2D",
        gym_needs="Box2D",
        names="LunarLander(Continuous)?|BipedalWalker(Hardcore)?|CarRacing",
    ),
    "mujoco": Family(
        extra="mujoco",
        gymnasium_needs="mujoco",
        gym_needs="mujoco_py",
        names="Ant|HalfCheetah|Hopper|Humanoid(Standup)?|Inverted(Double)?Pendulum|Pusher|Reacher|Swimmer|Walker2d",
    ),
    "robotics": Family(
        extra="mujoco",
        gymnasium_needs="gymnasium_robotics",
        gym_needs="mujoco_py",
        names=r"(Fetch(Reach|Push|Slide|PickAndPlace)|HandReach)(Dense)?|HandManipulate(Block|Egg|Pen)\w*",
    ),
}


def by_name(env_id: str) -> Family | None:
    """The family that an id's name belongs to, for an id that is not registered."""
    for family in FAMILIES.values():
        if re.fullmatch(rf"({family.names})-v\d+", env_id):
            return family
    return None


def by_entry_point(entry_point: object) -> Family | None:
    for env_type, family in FAMILIES.items():
        if str(entry_point).startswith(f"gym.envs.{env_type}"):
            return family
    return None
