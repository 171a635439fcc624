"""Record checkpoints with the installed Ray, for the tests that read them without it.

    python -m tests.data.rllib.generate    # once with current Ray and once with Ray 2.6.3, each with msgpack-numpy
    python -m tests.data.rllib.generate tf     # with Ray 2.6.3, TensorFlow 2.12, tensorflow-probability and torch
    python -m tests.data.rllib.generate tf2    # the same
    python -m tests.data.rllib.generate torch  # with Ray 2.38.0

Each .zip holds a checkpoint and, under expected/, what the running algorithm held when it wrote it. Each .tar.xz has a
folder for each of several cases, with a checkpoint and with what RLlib did in an env.
"""

import io
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from tests import rllib_cases
from tests.ray_support import CURRENT, checkpoint, learned_weights, ppo, ray, running
from tests.support import ROOT

AGENTS = {0: "p0", 1: "p1"}
IN_BOTH_MODES = ["ppo_free_logstd", "ppo_vision_shared", "impala_vision_lstm", "dqn_deep", "dqn_vision", "sac"]
IN_GRAPH_MODE = ["ppo_gaussian", "ppo_dict", "ppo_vision", "appo", "dqn", "dqn_noisy"]
EAGER = ["ppo_further_layers", "ppo_lstm_separate", "ppo_vision_further_layers", "dqn_no_hiddens", *rllib_cases.TF_ONLY]
EAGER_MODULES = ["ppo_filter", "ppo_free_logstd", "ppo_vision", "ppo_lstm", "ppo_further_layers"]


def statistics(found, scope):
    stat = found.running_stats
    deviations = stat.sum_sq_diff_array if CURRENT else stat.std_array
    return {f"{scope}/count": stat.n, f"{scope}/mean": stat.mean, f"{scope}/squared_deviations": deviations}


def expected(algorithm, stack, policy):
    arrays = learned_weights(algorithm, policy)
    if stack == "new":
        for agent, found in algorithm.env_runner._env_to_module.connectors[0]._filters.items():
            arrays.update(statistics(found, f"observation_filter/{agent}"))
    else:
        worker = algorithm.env_runner if CURRENT else algorithm.workers.local_worker()
        arrays.update(statistics(worker.filters[policy], "observation_filter"))
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def record(name, algorithm, stack, write):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(write(algorithm, scratch))
        target = Path(__file__).with_name(f"ray{ray.__version__}_{name}.zip")
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for policy in AGENTS.values():
                archive.writestr(f"expected/{policy}.npz", expected(algorithm, stack, policy))
            for file in sorted(folder.rglob("[!.]*.*")):
                archive.writestr(f"checkpoint/{file.relative_to(folder)}", without_paths(file, scratch))


def without_paths(file, scratch):
    """Pickled functions name their source files. Text of the same length leaves a pickle valid."""
    content = file.read_bytes()
    for path in (scratch, sys.prefix, sys.base_prefix, Path(np.__file__).parents[1], ROOT, Path.home()):
        text = str(path).encode()
        content = content.replace(text, b"_" * len(text))
    return content


def record_cases(framework):
    with running() as build, tempfile.TemporaryDirectory() as scratch:
        for stack, name, case in cases_of(framework):
            folder = Path(scratch, f"{stack}-{name}")
            if stack == "new":
                *_, answers = rllib_cases.play_algorithm(case, build, folder / "checkpoint")
            else:
                *_, answers = rllib_cases.play_policy(case, stack, folder / "checkpoint", framework)
            np.savez(folder / "answers.npz", **answers)

        with tarfile.open(Path(__file__).with_name(f"ray{ray.__version__}_{framework}.tar.xz"), "w:xz") as archive:
            for file in sorted(Path(scratch).rglob("[!.]*.*")):
                content = file.read_bytes() if file.suffix == ".npz" else without_paths(file, scratch)
                member = tarfile.TarInfo(str(file.relative_to(scratch)))
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def cases_of(framework):
    if framework == "torch":
        return [("new", name, rllib_cases.NEW_STACK[name]) for name in ("ppo_filter", "ppo_gaussian", "sac")]
    old = {**rllib_cases.OLD_STACK, **rllib_cases.TF_ONLY}
    cases = [("old", name, old[name]) for name in IN_BOTH_MODES + (IN_GRAPH_MODE if framework == "tf" else EAGER)]
    if framework == "tf2":
        cases += [("learner", name, rllib_cases.LEARNER_STACK[name]) for name in EAGER_MODULES]
    return cases


def old_stack_msgpack(algorithm, scratch):
    # RLlib cannot write a whole algorithm with a filter as msgpack, but it can write each policy.
    for policy in AGENTS.values():
        algorithm.get_policy(policy).export_checkpoint(f"{scratch}/policies/{policy}", checkpoint_format="msgpack")
    return scratch


def main():
    with running() as build:

        def trained(stack, **settings):
            algorithm = build(ppo(stack, agents=AGENTS).update_from_dict(settings))
            algorithm.train()
            return algorithm

        if CURRENT:
            new = trained("new")
            record("new", new, "new", checkpoint)
            record("new_msgpack", new, "new", lambda algorithm, path: algorithm.save_to_path(path, use_msgpack=True))
            record("old", trained("old"), "old", checkpoint)
        else:
            record("learner", trained("learner"), "learner", checkpoint)
            record("old_without_connectors", trained("old", enable_connectors=False), "old", checkpoint)
            record("old_msgpack", trained("old"), "old", old_stack_msgpack)


if __name__ == "__main__":
    if sys.argv[1:]:
        record_cases(sys.argv[1])
    else:
        main()
