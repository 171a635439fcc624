"""gym's own ids, with their limits and arguments: those of 0.15.7, and the earlier ones that Baselines' scripts use."""

from __future__ import annotations

from typing import Iterator, NamedTuple

from ...env_families import ATARI_GAMES, atari_name

# Gymnasium has nothing like these.
WITHOUT_SUCCESSOR = frozenset(
    """
    Copy-v0 RepeatCopy-v0 ReversedAddition-v0 ReversedAddition3-v0 DuplicatedInput-v0 Reverse-v0 KellyCoinflip-v0
    KellyCoinflipGeneralized-v0 NChain-v0 Roulette-v0 GuessingGame-v0 HotterColder-v0 Thrower-v2 Striker-v2
    CubeCrash-v0 CubeCrashSparse-v0 CubeCrashScreenBecomesBlack-v0 MemorizeDigits-v0
    """.split()  # noqa: SIM905
)


class Entry(NamedTuple):
    id: str
    class_path: str  # Within `gym.envs`.
    max_episode_steps: int | None
    reward_threshold: float | None = None
    # For a retired id, the id whose env runs in its place. Without a version, it is the newest of that name.
    successor: str | None = None
    kwargs: dict[str, object] | None = None


_SMALL_ENVS = [
    Entry("Acrobot-v0", "classic_control:AcrobotEnv", 200, -100, "Acrobot"),
    Entry("Acrobot-v1", "classic_control:AcrobotEnv", 500, -100),
    Entry("CartPole-v0", "classic_control:CartPoleEnv", 200, 195),
    Entry("CartPole-v1", "classic_control:CartPoleEnv", 500, 475),
    Entry("MountainCar-v0", "classic_control:MountainCarEnv", 200, -110),
    Entry("MountainCarContinuous-v0", "classic_control:Continuous_MountainCarEnv", 999, 90),
    Entry("Pendulum-v0", "classic_control:PendulumEnv", 200, None, "Pendulum"),
    Entry("BipedalWalker-v2", "box2d:BipedalWalker", 1600, 300, "BipedalWalker"),
    Entry("BipedalWalker-v3", "box2d:BipedalWalker", 1600, 300),
    Entry("BipedalWalkerHardcore-v2", "box2d:BipedalWalkerHardcore", 2000, 300, "BipedalWalkerHardcore"),
    Entry("BipedalWalkerHardcore-v3", "box2d:BipedalWalkerHardcore", 2000, 300),
    Entry("CarRacing-v0", "box2d:CarRacing", 1000, 900, "CarRacing"),
    Entry("LunarLander-v2", "box2d:LunarLander", 1000, 200, "LunarLander"),
    Entry("LunarLanderContinuous-v2", "box2d:LunarLanderContinuous", 1000, 200, "LunarLanderContinuous"),
    Entry("Blackjack-v0", "toy_text:BlackjackEnv", None, None, "Blackjack"),
    Entry("CliffWalking-v0", "toy_text:CliffWalkingEnv", None, None, "CliffWalking"),
    Entry("FrozenLake-v0", "toy_text:FrozenLakeEnv", 100, 0.78, "FrozenLake", {"map_name": "4x4"}),
    Entry("FrozenLake8x8-v0", "toy_text:FrozenLakeEnv", 200, 0.99, "FrozenLake8x8", {"map_name": "8x8"}),
    Entry("Taxi-v2", "toy_text:TaxiEnv", 200, 8, "Taxi"),
    Entry("Taxi-v3", "toy_text:TaxiEnv", 200, 8, "Taxi"),
]

# Name, retired versions, the successor's version, steps, and the reward threshold.
_MUJOCO_ENVS = [
    ("Ant", (1, 2, 3), 4, 1000, 6000),
    ("HalfCheetah", (1, 2, 3), 4, 1000, 4800),
    ("Hopper", (1, 2, 3), 4, 1000, 3800),
    ("Humanoid", (1, 2, 3), 4, 1000, None),
    ("HumanoidStandup", (1, 2), 4, 1000, None),
    ("InvertedDoublePendulum", (1, 2), 4, 1000, 9100),
    ("InvertedPendulum", (1, 2), 4, 1000, 950),
    ("Pusher", (0, 2), 5, 100, 0),
    ("Reacher", (1, 2), 4, 50, -3.75),
    ("Swimmer", (1, 2, 3), 4, 1000, 360),
    ("Walker2d", (1, 2, 3), 4, 1000, None),
]

# The object, the task, and how the target's position and rotation are chosen.
_HAND_TASKS = [
    ("Block", "RotateZ", "ignore", "z"),
    ("Block", "RotateParallel", "ignore", "parallel"),
    ("Block", "RotateXYZ", "ignore", "xyz"),
    ("Block", "Full", "random", "xyz"),
    ("Block", "", "random", "xyz"),
    ("Egg", "Rotate", "ignore", "xyz"),
    ("Egg", "Full", "random", "xyz"),
    ("Egg", "", "random", "xyz"),
    ("Pen", "Rotate", "ignore", "xyz"),
    ("Pen", "Full", "random", "xyz"),
    ("Pen", "", "random", "xyz"),
]


def entries() -> Iterator[Entry]:
    yield from _SMALL_ENVS
    yield from _mujoco()
    for suffix, reward_type in ("", "sparse"), ("Dense", "dense"):
        yield from _fetch(suffix, reward_type)
        yield from _hand(suffix, reward_type)
    for game in ATARI_GAMES:
        yield from _atari(game, atari_name(game), "image")
        yield from _atari(game, atari_name(game) + "-ram", "ram")


def _mujoco() -> Iterator[Entry]:
    for name, versions, successor, steps, threshold in _MUJOCO_ENVS:
        for version in versions:
            yield Entry(f"{name}-v{version}", f"mujoco:{name}Env", steps, threshold, f"{name}-v{successor}")


def _fetch(suffix: str, reward_type: str) -> Iterator[Entry]:
    for task in "FetchPickAndPlace", "FetchPush", "FetchReach", "FetchSlide":
        name = task + suffix
        for version in 0, 1:
            yield Entry(f"{name}-v{version}", f"robotics:{task}Env", 50, None, name, {"reward_type": reward_type})


def _hand(suffix: str, reward_type: str) -> Iterator[Entry]:
    name = "HandReach" + suffix
    yield Entry(f"{name}-v0", "robotics:HandReachEnv", 50, None, name, {"reward_type": reward_type})

    for thing, task, position, rotation in _HAND_TASKS:
        name = f"HandManipulate{thing}{task}"
        kwargs: dict[str, object] = {
            "reward_type": reward_type,
            "target_position": position,
            "target_rotation": rotation,
        }
        yield Entry(f"{name}{suffix}-v0", f"robotics:Hand{thing}Env", 100, None, name + suffix, kwargs)
        if task == "Full":
            continue
        for version, kind, readings in (0, "Boolean", "boolean"), (1, "Continuous", "sensordata"):
            yield Entry(
                id=f"{name}TouchSensors{suffix}-v{version}",
                class_path=f"robotics:Hand{thing}TouchSensorsEnv",
                max_episode_steps=100,
                successor=f"{name}_{kind}TouchSensors{suffix}",
                kwargs={**kwargs, "touch_get_obs": readings},
            )


def _atari(game: str, name: str, obs_type: str) -> Iterator[Entry]:
    # With a skip of 4, the lasers of Space Invaders blink out of sight.
    skip = 3 if game == "space_invaders" else 4
    variants = [("", (2, 5), 100_000), ("Deterministic", skip, 100_000), ("NoFrameskip", 1, skip * 100_000)]
    for variant, frameskip, steps in variants:
        kwargs = {"game": game, "obs_type": obs_type, "frameskip": frameskip}
        newest = f"{name}{variant}-v4"
        yield Entry(newest, "atari:AtariEnv", steps, kwargs=kwargs)
        yield Entry(f"{name}{variant}-v3", "atari:AtariEnv", steps, successor=newest, kwargs=kwargs)
        sticky = {**kwargs, "repeat_action_probability": 0.25}
        yield Entry(f"{name}{variant}-v0", "atari:AtariEnv", steps if variant else 10_000, kwargs=sticky)
