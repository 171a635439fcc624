"""A cold `inspect` and `convert` against the first release's, which git takes from this clone's history.

python -m benchmarks.cold_start

The figures are CPU time, which a busy machine disturbs less than the clock.
"""

import io
import os
import resource
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from .common import print_table

FIRST_RELEASE = "85a4f3e"
ROUNDS = 11
ROOT = Path(__file__).resolve().parent.parent
SAVE = ROOT / "tests" / "data" / "export" / "cartpole.joblib"


def cpu_seconds(tree, words, folder):
    # Both keep their bytecode, as an installed package does.
    variables = {**os.environ, "PYTHONPYCACHEPREFIX": f"{folder}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "baselines_ckpt", *words]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=tree, env=variables, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE, "baselines_ckpt"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder)
        rows = []
        for words in ["inspect", SAVE], ["convert", SAVE, f"{folder}/copy.safetensors", "--force"]:
            # They take turns, and the first round only warms up.
            rounds = [[cpu_seconds(tree, words, folder) for tree in (folder, ROOT)] for _ in range(ROUNDS + 1)][1:]
            first, now = (statistics.median(column) for column in zip(*rounds))
            rows.append([words[0], f"{first * 1000:.0f}", f"{now * 1000:.0f}", f"{now / first:.2f}"])
    print_table(["Command", f"{FIRST_RELEASE}, ms", "Now, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
