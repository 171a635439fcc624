"""The records are what Baselines answers on this stack, and the facts in them are what a save holds here."""

import json

import pytest

from tests.support import EDITIONS, python

from . import records


@pytest.mark.parametrize("master", EDITIONS)
def test_baselines_still_gives_the_records(master, tmp_path):
    pytest.importorskip("tensorflow")
    edition = "master" if master else "0.1.5"
    python("-m", "tests.exporters.record", edition, tmp_path / "now.json", OPENAI_LOGDIR=str(tmp_path))
    now, then = json.loads((tmp_path / "now.json").read_text()), records.load(edition)
    assert list(now) == list(then)
    for name in then:
        records.assert_close(now[name].pop("outputs"), then[name].pop("outputs"))
        assert now[name] == then[name], name
