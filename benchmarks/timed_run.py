"""`python -m baselines.run`, paused between rounds. `benchmarks.training` starts one of these on each stack.

python -m benchmarks.timed_run stock|ours WARM_UP_STEPS ROUND_STEPS [FLAG OF baselines.run ...]

Each line on stdin lets it train for one round, and it answers with the CPU seconds that the round took.
"""

import os
import sys
import time


def register_goal_env(gym):
    """her's own envs need MuJoCo, whose versions on the two stacks do not cost the same."""
    import numpy as np

    class Reach(gym.GoalEnv):
        """Move a point to a goal on the plane."""

        plane = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
        observation_space = gym.spaces.Dict({"observation": plane, "achieved_goal": plane, "desired_goal": plane})
        action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

        def reset(self):
            self.point, self.goal = np.random.uniform(-1, 1, (2, 2))
            return self.observe()

        def step(self, action):
            self.point = self.point + 0.1 * action
            reward = float(self.compute_reward(self.point, self.goal, None))
            return self.observe(), reward, False, {"is_success": reward + 1}

        def observe(self):
            return {"observation": self.point, "achieved_goal": self.point, "desired_goal": self.goal}

        def compute_reward(self, achieved_goal, desired_goal, info):
            return -(np.linalg.norm(achieved_goal - desired_goal, axis=-1) > 0.1).astype(np.float32)

    globals()["Reach"] = Reach
    gym.envs.registration.register("Reach-v0", entry_point="__main__:Reach", max_episode_steps=50)


def pause_between_rounds(warm_up_steps, round_steps, answers):
    from baselines.common.vec_env import DummyVecEnv

    step_wait = DummyVecEnv.step_wait
    steps_left = warm_up_steps
    start = time.process_time()  # counts every thread, in the program and in the kernel

    def counted_step_wait(env):
        nonlocal steps_left, start
        if steps_left == 0:
            print(time.process_time() - start, file=answers, flush=True)
            if not sys.stdin.readline():
                os._exit(0)  # An exception would wait for acktr's threads.
            steps_left = round_steps
            start = time.process_time()
        steps_left -= 1
        return step_wait(env)

    DummyVecEnv.step_wait = counted_step_wait


def main():
    side, warm_up_steps, round_steps, *flags = sys.argv[1:]
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Baselines' log must not mix with the answers.

    if side == "stock":
        import gym
        from baselines.run import main as train
    else:
        from baselines_ckpt.compat import gym
        from baselines_ckpt.run import main as train

    register_goal_env(gym)
    pause_between_rounds(int(warm_up_steps), int(round_steps), answers)
    train(flags)


if __name__ == "__main__":
    main()
