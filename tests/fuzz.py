"""Fuzz the package's parsers: the only outcomes may be weights or a CheckpointError.

python -m tests.fuzz -max_total_time=120

The corpus is made afresh from the tests' own samples. Checksums are switched off, or no mutation would get past them.
An input's first byte says which file the rest stands for: a save by itself, or a state file in an RLlib checkpoint.
"""

import os
import pickle
import sys
import tempfile
import types
import warnings
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["baselines_ckpt.formats"]):
    from baselines_ckpt import CheckpointError, formats
    from baselines_ckpt.formats.parts import buffers
    from baselines_ckpt.formats.tf_checkpoint import table

import contextlib

import joblib

from .formats.samples import SAMPLE
from .formats.test_kinds import STOCK, stable_baselines_zip, zipped
from .support import ROOT

FROZEN = ROOT / "tests" / "data" / "version1"
RLLIB_STATES = ["p0/*_state.*", "MeanStdFilter/state.*", "algorithm_state.*"]


def single_files(folder):
    members = {file.name: file.read_bytes() for file in FROZEN.iterdir() if file.suffix not in (".meta", ".pt")}
    act = zipped({name: members[name] for name in members if ".ckpt" in name}, compression=0)
    members.update(
        act=pickle.dumps((act, {}), 2),
        her=pickle.dumps(types.SimpleNamespace(tf=list(SAMPLE.values())), 0),
        stable=stable_baselines_zip(STOCK),
        rllib=pickle.dumps({"worker": pickle.dumps({"state": {"p": {"weights": STOCK}}, "filters": {}})}),
    )
    for name in ("stock", "stock.gz"):
        joblib.dump(STOCK, folder / name)
        members[name] = (folder / name).read_bytes()
    return members.values()


def rllib_states(folder):
    """Each state file of the recorded checkpoints, with its checkpoint's folder and its own content."""
    for archive in sorted((ROOT / "tests" / "data" / "rllib").glob("*.zip")):
        with zipfile.ZipFile(archive) as packed:
            packed.extractall(folder / archive.stem)
        top = folder / archive.stem / "checkpoint"
        yield from ((file, top, file.read_bytes()) for pattern in RLLIB_STATES for file in top.rglob(pattern))


def main(folder):
    corpus = folder / "corpus"
    corpus.mkdir()
    places = [(folder / name, folder / name, b"") for name in ("file", "m.index")] + list(rllib_states(folder))
    seeds = [bytes([content.endswith(table.MAGIC)]) + content for content in single_files(folder)]
    seeds += [bytes([number]) + content for number, (_, _, content) in enumerate(places)]
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    (folder / "m.data-00000-of-00001").write_bytes((FROZEN / "sample.ckpt.data-00000-of-00001").read_bytes())
    buffers.verify = lambda *_: None
    sys.modules.update(tensorflow=None, torch=None)  # their parsers are not ours
    warnings.simplefilter("ignore")

    def read(data):
        file, path, intact = places[sum(data[:1]) % len(places)]
        file.write_bytes(data[1:])
        with contextlib.suppress(CheckpointError):
            formats.read(path, "p0")
        file.write_bytes(intact)

    atheris.Setup([*sys.argv, "-timeout=10", "-rss_limit_mb=1500", os.fspath(corpus)], read)
    atheris.Fuzz()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
