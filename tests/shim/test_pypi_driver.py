"""``baselines_ckpt.run`` on PyPI's 0.1.5. ppo2 on a discrete env is in test_learning.py."""

from ..support import python

TRAIN = """if True:
    import baselines_ckpt
    from baselines_ckpt import run
    from tests.support import assert_same

    for number, (flags, layer) in enumerate([
        (["--env=tests.envs:TinyBox-v0", "--nsteps=20", "--env_type=mujoco", "--nminibatches=2"], "logstd"),
        (["--alg=a2c", "--env=tests.envs:TinyImage-v0", "--nsteps", "5", "--num_env=2"], "c1/w"),
    ]):
        saving = [f"--save_path={number}", "--save_format=ckpt", "--save_every=20"]
        trained = baselines_ckpt.capture(run.main([*flags, *saving, "--num_timesteps=40"]))
        assert f"model/{layer}" in trained and ("ob_rms/mean" in trained) == (layer == "logstd")
        assert [snapshot.step for snapshot in baselines_ckpt.Snapshots(f"{number}.snapshots")] == [20, 40]
        assert_same(baselines_ckpt.read(str(number)), trained)
        loaded = baselines_ckpt.capture(run.main([*flags, f"--load_path={number}", "--num_timesteps=0"]))
        assert_same(loaded, trained)
    print("checked")
"""
REFUSE = """if True:
    from baselines_ckpt import CheckpointError, run

    for flag in ["--alg=deepq", "--alg=a2c", "--network=lstm", "--env=Nope-v0", "--nstpes=5", "--lr=fast"]:
        try:
            run.main([flag, "--num_timesteps=0"])
        except CheckpointError as error:
            print("refused:", error)
"""


def test_ppo2_on_continuous_actions_and_a2c_on_images(tmp_path):
    assert python("-c", TRAIN, cwd=tmp_path).stdout.endswith("checked\n")


def test_the_rest_is_refused_with_its_cause(tmp_path):
    lines = [line for line in python("-c", REFUSE, cwd=tmp_path).stdout.splitlines() if line.startswith("refused:")]
    causes = [*["needs Baselines master"] * 3, "cannot make --env=Nope-v0", "unknown flag --nstpes", "takes a number"]
    assert len(lines) == len(causes) and all(cause in line for cause, line in zip(causes, lines))
