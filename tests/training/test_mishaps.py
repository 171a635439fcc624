"""Whatever happens to a run, it removes or replaces a trained save only with a better-founded one."""

import contextlib
import itertools
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baselines_ckpt import CheckpointError
from baselines_ckpt.training import copies

from .learners import NOTICES, Broken, Historian, Killed, history, saves_below, train

#: The endings after which no whole update is lost.
SAVED = ["signal", "error", "env error", "signal kills env", "full disk", "SIGINT", *NOTICES]
ENDINGS = [*SAVED, "kill", "nan", "inf"]
STARTS = st.fixed_dictionaries(
    {
        "total": st.sampled_from([0, 3, 6, 6, 9, 12]),
        "trouble": st.none() | st.tuples(st.sampled_from([*ENDINGS, "kill"]), st.integers(1, 8)),
        "resume": st.sampled_from([True, True, False]),
        "layers": st.sampled_from([2, 2, 2, 2, 1, 3]),
        "save_format": st.sampled_from([None, None, "safetensors"]),
        "snapshots": st.sampled_from([{}, {"save_every": 2, "keep_last": 1}, {"save_every": 1, "keep_best": 1}]),
    }
)
DAMAGE = st.integers(0, 5)  # which file to cut short
EVENTS = st.lists(STARTS | STARTS.map(dict) | DAMAGE, min_size=1, max_size=4)


def trained_saves(folder):
    """The history and the names of each, by its file."""
    saves = saves_below(folder)
    assert all(np.isfinite(array).all() for save in saves.values() for array in save.values())
    return {file: (history(save), frozenset(save)) for file, save in saves.items() if history(save)}


def is_founded_on(save, other):
    return save[0][: len(other[0])] == other[0] and save[1] >= other[1]


def start(path, number, event):
    options = {**event, **event["snapshots"]}
    del options["snapshots"]
    learner = Historian(event.get("layers", 1), replays=False)
    with contextlib.suppress(SystemExit, Killed, Broken, CheckpointError):
        train(path, start=number, learner=learner, **options)
    return history(learner.arrays)


def assert_training_is_kept(trained, after, number, event):
    kind, when = event["trouble"] or (None, None)
    if kind == "error" and len(trained) == when:
        trained = trained[:-1]  # that update was not known to be whole
    if kind in (None, *SAVED) and number in trained:
        assert trained in [save[0] for save in after.values()], f"start {number} lost its own training"


def assert_nothing_is_lost(before, after, path, number, event):
    last = after.get(path, ((), ()))[0]
    ended_a_run = len(last) == event["total"] and number in last
    for file, save in before.items():
        survives = any(is_founded_on(other, save) for other in after.values())
        assert survives or (file == path and ended_a_run), f"start {number} lost {file.name}"


@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=9, derandomize=True, deadline=None, database=None)
@given(EVENTS, STARTS, st.integers(1, 8), EVENTS)
def test_the_rule_holds_after_each_event(ending, earlier, struck, step, later):
    events = [*earlier, {**struck, "total": 12, "trouble": (ending, step)}, *later]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), pytest.MonkeyPatch.context() as patch:
        warnings.simplefilter("ignore")
        patch.chdir(folder)
        patch.setattr(copies, "_FREE_SECONDS", float("inf"))
        path = Path(folder, "m")
        for number, event in enumerate(events, 1):
            before = trained_saves(folder)
            if isinstance(event, int):
                for file in itertools.islice(before, event, event + 1):
                    os.truncate(file, file.stat().st_size // 2)
            else:
                trained = start(path, number, event)
                after = trained_saves(folder)
                assert_nothing_is_lost(before, after, path, number, event)
                assert_training_is_kept(trained, after, number, event)
