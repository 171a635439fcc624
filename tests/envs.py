"""Tiny envs for every stack. Importing this module registers them, so `--env=tests.envs:TinyBox-v0` works."""

import numpy as np

from baselines_ckpt.compat import gym


class Tiny(gym.Env):
    def __init__(self):
        self.metadata = {"render.modes": ["human", "rgb_array"]}
        self.seed()

    def seed(self, seed=None):
        self.random = np.random.RandomState(seed)
        return [seed]

    def render(self, mode="human"):
        return np.zeros((16, 16, 3), np.uint8)


class TinyImage(Tiny):
    """One of three bands is bright, and naming it earns 1. The smallest image that Baselines' cnn takes."""

    observation_space = gym.spaces.Box(0, 255, (36, 36, 1), np.uint8)
    action_space = gym.spaces.Discrete(3)

    def reset(self):
        self.band = self.random.randint(3)
        image = np.zeros((36, 36, 1), np.uint8)
        image[12 * self.band : 12 * self.band + 12] = 255
        return image

    def step(self, action):
        reward = float(action == self.band)
        return self.reset(), reward, False, {}


class TinyBox(Tiny):
    """Answer with the target, which the observation shows at scales that call for normalising."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (3,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def reset(self):
        self.target = self.random.uniform(-1, 1, 2)
        return np.array([1000 + 100 * self.target[0], 0.01 * self.target[1], self.random.normal(-50)], np.float32)

    def step(self, action):
        reward = -float(np.square(np.ravel(action) - self.target).sum())
        return self.reset(), reward, False, {}


class TinyGoal(Tiny):
    """Move a point to a goal on the plane."""

    observation_space = gym.spaces.Dict(
        {
            key: gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
            for key in ("observation", "achieved_goal", "desired_goal")
        }
    )
    action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def reset(self):
        self.point, self.goal = self.random.uniform(-1, 1, (2, 2)).astype(np.float32)
        return self.observe()

    def observe(self):
        return {"observation": self.point.copy(), "achieved_goal": self.point.copy(), "desired_goal": self.goal.copy()}

    def step(self, action):
        self.point += 0.5 * np.ravel(action)
        reward = float(self.compute_reward(self.point, self.goal, None))
        return self.observe(), reward, False, {"is_success": reward + 1}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -(np.linalg.norm(achieved_goal - desired_goal, axis=-1) > 0.3).astype(np.float32)


for name, steps in {"TinyImage": 10, "TinyBox": 10, "TinyGoal": 5}.items():
    gym.envs.registration.register(f"{name}-v0", entry_point=f"{__name__}:{name}", max_episode_steps=steps)
