"""Fuzz the package's parsers: the only outcomes may be weights or a CheckpointError.

python -m tests.fuzz -max_total_time=120

The corpus is made afresh from the tests' own samples. Checksums are switched off, or no mutation would get past them.
"""

import os
import pickle
import sys
import tempfile
import types
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["baselines_ckpt.formats"]):
    from baselines_ckpt import CheckpointError, formats
    from baselines_ckpt.formats import buffers

import contextlib

import joblib

from .formats.samples import SAMPLE
from .formats.test_kinds import STOCK, stable_baselines_zip, zipped
from .support import ROOT

FROZEN = ROOT / "tests" / "data" / "version1"


def fill_corpus(corpus):
    members = {file.name: file.read_bytes() for file in FROZEN.iterdir() if file.suffix not in (".meta", ".pt")}
    act = zipped({name: members[name] for name in members if ".ckpt" in name}, compression=0)
    members.update(
        act=pickle.dumps((act, {}), 2),
        her=pickle.dumps(types.SimpleNamespace(tf=list(SAMPLE.values())), 0),
        stable=stable_baselines_zip(STOCK),
        rllib=pickle.dumps({"worker": pickle.dumps({"state": {"p": {"weights": STOCK}}, "filters": {}})}),
    )
    for name, content in members.items():
        (corpus / name).write_bytes(content)
    joblib.dump(STOCK, corpus / "stock")
    joblib.dump(STOCK, corpus / "stock.gz")


def main(folder):
    corpus = folder / "corpus"
    corpus.mkdir()
    fill_corpus(corpus)
    (folder / "m.data-00000-of-00001").write_bytes((FROZEN / "sample.ckpt.data-00000-of-00001").read_bytes())
    buffers.verify = lambda *_: None
    sys.modules.update(tensorflow=None, torch=None)  # their parsers are not ours
    warnings.simplefilter("ignore")

    def read(data):
        path = folder / ("m.index" if data.endswith(b"\x75\x47\xdb") else "file")
        path.write_bytes(data)
        with contextlib.suppress(CheckpointError):
            formats.read(path)

    atheris.Setup([*sys.argv, "-timeout=10", "-rss_limit_mb=1500", os.fspath(corpus)], read)
    atheris.Fuzz()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
