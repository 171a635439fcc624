"""Record checkpoints with the installed Ray, for the tests that read them without it.

    python -m tests.data.rllib.generate    # once with current Ray and once with Ray 2.6.3, each with msgpack-numpy

Each archive holds a checkpoint and, under expected/, what the running algorithm held when it wrote it.
"""

import io
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from tests.ray_support import CURRENT, checkpoint, learned_weights, ppo, ray, running
from tests.support import ROOT

AGENTS = {0: "p0", 1: "p1"}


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
        # Pickled functions name their source files. Text of the same length leaves a pickle valid.
        private = [text.encode() for text in (scratch, sys.prefix, sys.base_prefix, str(ROOT), str(Path.home()))]
        target = Path(__file__).with_name(f"ray{ray.__version__}_{name}.zip")
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for policy in AGENTS.values():
                archive.writestr(f"expected/{policy}.npz", expected(algorithm, stack, policy))
            for file in sorted(folder.rglob("[!.]*.*")):
                content = file.read_bytes()
                for text in private:
                    content = content.replace(text, b"_" * len(text))
                archive.writestr(f"checkpoint/{file.relative_to(folder)}", content)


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
    main()
