"""evaluate, as it is typed."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from baselines_ckpt import Snapshots, cli, write

from ..support import WINDOWS, python
from ..tools.evaluation.support import TRAINED_CARTPOLE, cartpole


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("good.joblib", cartpole(1))
    write("bad.safetensors", cartpole(-1))

    def run(line, status=0):
        found = cli.main(["evaluate", *line.split()])
        output = capsys.readouterr()
        assert found == status, output
        return output

    return run


@pytest.fixture
def snapshots(run):
    folder = Snapshots("m.snapshots")
    for step, skill in (100, 0), (200, 1), (300, -1):
        folder.add(cartpole(skill), step)


def test_a_trained_policy_plays_without_tensorflow_baselines_or_ray():
    program = (
        "import sys; sys.modules.update(tensorflow=None, baselines=None, ray=None, torch=None);"
        "from baselines_ckpt import cli; sys.exit(cli.main())"
    )
    flags = ["--env", "CartPole-v1", "--episodes", "3", "--seed", "0", "--json"]
    result = json.loads(python("-c", program, "evaluate", TRAINED_CARTPOLE, *flags).stdout)
    assert len(result["returns"]) == 3
    assert result["mean"] == np.mean(result["returns"]) > 200
    assert result["std"] == np.std(result["returns"])


def test_the_summary(run):
    assert run("good.joblib --seed 1 --episodes 2 --max-steps 30").out.splitlines() == [
        "CartPole-v1, 2 episodes, seed 1 (2 cut short by --max-steps)",
        "return: mean 30, std 0, range 30 to 30",
    ]


def test_the_printed_seed_repeats_the_result(run):
    first = run("good.joblib --sample").out
    seed = re.search(r"seed (\d+)", first)[1]
    assert run(f"good.joblib --sample --seed {seed}").out == first


def test_statistics_are_mentioned_but_applied_only_if_asked_for(run):
    # These make the pole seem to lean far to the left.
    write("good/obs_rms.pkl", {"ob_rms/mean": np.array([0, 0, 5.0, 0]), "ob_rms/std": np.ones(4)}, format="joblib")
    with pytest.warns(UserWarning, match="--normalize .*obs_rms.pkl"):
        assert json.loads(run("good.joblib --json --seed 0 --max-steps 50").out)["mean"] == 50
    with pytest.warns(UserWarning, match="clips observations"):
        assert json.loads(run("good.joblib --json --seed 0 --normalize good/obs_rms.pkl").out)["mean"] < 15


def test_several_saves_are_ranked_and_a_broken_one_costs_no_other(run):
    Path("broken").write_text("no save")
    output = run("bad.safetensors broken good.joblib good.joblib --max-steps 50 --seed 0", status=2)
    _, titles, first, second = [line.split() for line in output.out.splitlines()]
    assert titles == ["rank", "mean", "std", "min", "max", "save"]
    assert first == ["1", "50.00", "0.00", "50.00", "50.00", "good.joblib"]
    assert (second[0], second[-1]) == ("2", "bad.safetensors")
    assert re.match("error: .*broken", output.err)


def test_a_fault_that_all_snapshots_share_is_told_once(run, snapshots):
    (line,) = run("m.snapshots --env Acrobot-v1", status=2).err.splitlines()
    assert re.search(r"and 2 more: .*\[4\].*\[6\]", line)


def test_each_snapshot_scores_as_it_does_alone(run, snapshots):
    results = json.loads(run("m.snapshots --json --episodes 3 --sample").out)
    assert sorted(result["step"] for result in results) == [100, 200, 300]
    assert [result["mean"] for result in results] == sorted((result["mean"] for result in results), reverse=True)
    for result in results:
        assert json.loads(run(f"{result['save']} --json --episodes 3 --sample --seed {result['seed']}").out) == result


@pytest.mark.skipif(WINDOWS, reason="under Wine, imageio finds no ffmpeg that starts")
def test_a_plot_and_a_video_of_the_best(run, snapshots):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    image = pytest.importorskip("matplotlib.image")
    results = json.loads(run("m.snapshots --json --episodes 2 --max-steps 20 --plot curve.png --video best.mp4").out)
    assert results[0]["step"] == 200
    assert image.imread("curve.png").shape[:2] == (675, 1200)
    assert ffmpeg.count_frames_and_secs("best.mp4")[0] == 21


@pytest.mark.parametrize("flag", ["--video", "--plot"])
def test_an_output_cannot_replace_a_save(run, flag):
    before = Path("good.joblib").read_bytes()
    output = run(f"bad.safetensors {flag} good.joblib", status=2)
    assert "end its name with" in output.err and not output.out
    assert Path("good.joblib").read_bytes() == before
