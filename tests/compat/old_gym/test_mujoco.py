"""MuJoCo envs as people wrote them for mujoco-py."""

import copy
import pickle
import sys

import numpy as np
import pytest

from baselines_ckpt import CheckpointError, compat

from .support import gym, module, needs, stand_in_only

pytestmark = [stand_in_only, needs("mujoco")]

ARM = """
<mujoco>
  <!-- {0} -- coordinates -->
  <compiler coordinate="{0}"/>
  <option timestep="0.01"/>
  <worldbody>
    <geom type="plane" size="5 5 1" pos="0 0 0.9"/>
    <body name="upper" pos="0 0 2">
      <joint name="shoulder" axis="0 1 0" pos="{1}"/>
      <geom type="capsule" size="0.05" fromto="{2}"/>
      <body name="lower" pos="{3}">
        <joint name="elbow" axis="0 1 0" pos="{4}"/>
        <geom size="0.1" pos="{5}"/>
        <site name="hand" pos="{5}"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="shoulder" ctrlrange="-1 1" gear="50"/></actuator>
</mujoco>
"""
GLOBAL = ARM.format("global", "0 0 2", "0 0 2 1 0 2", "1/2 0 7", "1 0 2", "2 0 2")
LOCAL = ARM.format("local", "0 0 0", "0 0 0 1 0 0", "1 0 -2", "0 0 2", "1 0 2")


@pytest.fixture
def mujoco_py():
    compat.install()
    names = {"__name__": "baselines.example"}
    exec("import mujoco_py\nfrom mujoco_py.builder import MujocoException\nfrom mujoco_py import *", names)
    assert "mujoco_py" not in sys.modules
    return names["mujoco_py"]


def hand_positions(mujoco_py, xml):
    sim = mujoco_py.MjSim(mujoco_py.load_model_from_xml(xml), nsubsteps=10)
    return np.array([sim.step() or [*sim.data.get_site_xpos("hand"), *sim.data.body_xpos[2]] for _ in range(10)])


def test_global_coordinates_move_as_local_ones(mujoco_py):
    np.testing.assert_allclose(hand_positions(mujoco_py, GLOBAL), hand_positions(mujoco_py, LOCAL), atol=1e-9)
    with pytest.raises(ValueError, match="global"):
        mujoco_py.load_model_from_xml(GLOBAL.replace('name="lower"', 'name="lower" euler="0 90 0"'))


def test_predefined_collisions_are_only_the_listed_pairs(mujoco_py):
    for collision, falls_through in ("all", False), ("predefined", True):
        heights = hand_positions(mujoco_py, LOCAL.replace("<option", f'<option collision="{collision}"'))[:, 2]
        assert (heights.min() < 0.5) == falls_through


def test_look_ups_and_states(mujoco_py):
    sim = mujoco_py.MjSim(mujoco_py.load_model_from_xml(LOCAL))
    sim.data.set_joint_qvel("elbow", 2)
    sim.forward()
    np.testing.assert_allclose(sim.data.get_site_xvelp("hand"), [0, 0, -2])
    np.testing.assert_allclose(sim.data.get_body_xvelr("lower"), [0, 2, 0])
    assert (sim.model.get_joint_qpos_addr("elbow"), sim.model.body_id2name(1)) == (1, "upper")
    assert sim.model.jnt_type[0] == mujoco_py.const.JNT_HINGE
    state = pickle.loads(pickle.dumps(sim.get_state()))
    sim.step()
    sim.set_state_from_flattened(state.flatten())
    assert sim.get_state().flatten().tolist() == [0, 0, 0, 0, 2]
    with pytest.raises(CheckpointError, match="viewers are not available"):
        mujoco_py.MjViewer(sim)


def test_a_simulation_that_blows_up_raises(mujoco_py, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log
    sim = mujoco_py.MjSim(mujoco_py.load_model_from_xml(LOCAL))
    sim.data.qvel[0] = np.nan
    with pytest.raises(mujoco_py.MujocoException, match="QVEL"):
        sim.step()
    sim.step()
    sim.data.qvel[0] = np.nan
    with mujoco_py.ignore_mujoco_warnings():
        sim.step()


@pytest.mark.parametrize("method", ["step", "_step"])
def test_an_env_with_its_own_file(method, mujoco_py, tmp_path):
    (tmp_path / "arm.xml").write_text(GLOBAL)

    class Arm(module("gym.envs.mujoco").MujocoEnv):
        def reset_model(self):
            self.model.data.qvel = np.zeros((2, 1))
            return self.model.data.qpos[:, 0]

    def step(self, action):
        self.do_simulation(action, self.frame_skip)
        return self.data.get_site_xpos("hand").copy(), 0, False, {}

    setattr(Arm, method, step)
    env = Arm(str(tmp_path / "arm.xml"), 10)
    assert env.reset().tolist() == [0, 0]
    assert (env.model.joint_names, env.observation_space.shape) == (("shoulder", "elbow"), (3,))
    seen = [env.step(0)[0] for _ in range(10)]
    np.testing.assert_allclose(seen, hand_positions(mujoco_py, LOCAL)[:, :3], atol=1e-9)


def test_a_subclass_of_a_stock_env_chooses_its_file_and_frame_skip():
    envs = module("gym.envs.mujoco")

    class Walking(envs.HopperEnv):
        def __init__(self):
            self._healthy_reward = 100
            envs.MujocoEnv.__init__(self, "walker2d.xml", 2)
            gym.utils.EzPickle.__init__(self)

    env = copy.deepcopy(Walking())
    assert isinstance(env, envs.MujocoEnv)
    assert env.reset().shape == env.observation_space.shape == (17,)
    _, reward, done, _ = env.step(np.zeros(6))
    assert (round(reward), done, env.data.time, env.dt) == (100, False, 0.004, 0.004)
    assert copy.deepcopy(gym.make("Hopper-v3", xml_file="walker2d.xml")).action_space.shape == (6,)


@needs("gymnasium_robotics")
def test_robotics_envs_have_a_sim():
    env = gym.make("FetchReach-v1")
    gripper = env.reset()["achieved_goal"]
    assert env.sim.data.get_site_xpos("robot0:grip").tolist() == gripper.tolist()
