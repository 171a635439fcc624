"""A run's logic needs no Baselines, only something that learns. This learner's weights tell their own history."""

import collections
import signal
import warnings
from pathlib import Path

import numpy as np

from baselines_ckpt import Checkpoint, CheckpointError, Run, read
from baselines_ckpt.live import Adapter
from baselines_ckpt.live.matching import Slot
from baselines_ckpt.run_record import RunRecord
from baselines_ckpt.storage import background
from baselines_ckpt.training.attempt import Attempt
from baselines_ckpt.training.learner import State
from baselines_ckpt.training.replay import Buffer
from baselines_ckpt.training.starting import Load

MAX_STEPS = 32


class Killed(BaseException):
    pass


class Historian(Adapter):
    """Each step writes the number of the start that took it into ``w``. A descendant's ``w`` extends its ancestor's."""

    default_format = "joblib"

    def __init__(self, layers, replays):
        self.arrays = {"w": np.zeros(MAX_STEPS), **{f"layer{number}": np.ones(2) for number in range(layers)}}
        self.moment, self.updates = np.zeros(1), 0
        self.seen = collections.deque(maxlen=8) if replays else None

    def update(self, start):
        self.arrays["w"][np.count_nonzero(self.arrays["w"]) % MAX_STEPS] = start
        self.moment, self.updates = self.moment + np.random.rand(), self.updates + 1
        if self.seen is not None:
            self.seen.append({"update": self.updates})

    def slots(self):
        return {name: Slot(array.shape, array.dtype) for name, array in self.arrays.items()}

    def get(self, policy_only):
        return Checkpoint({name: array.copy() for name, array in self.arrays.items()})

    def set(self, values):
        self.arrays.update({name: array.copy() for name, array in values.items()})

    def adapter(self):
        return self

    def state(self):
        return State({"updates": self.updates}, {"moment": self.moment})

    def restore(self, state):
        self.updates, self.moment = state.values.get("updates", 0) + 0, state.arrays.get("moment", self.moment)

    def replay_buffer(self):
        return None if self.seen is None else Buffer(lambda: self.seen, self.seen.append, layout=None)


def train(path, total, start=1, *, trouble=None, layers=1, replays=False, load=None, record=None, **settings):
    """One start of a run, with a pause before each step. ``trouble`` is a kind, and the step that it strikes."""
    kind, when = trouble or (None, None)
    fields = {"algorithm": "history", "total_timesteps": total, "network": {"num_layers": layers}, **(record or {})}
    attempt = Attempt(Run(path, **settings), RunRecord(**fields), "joblib", load and Load(load), None)
    learner = Historian(layers, replays)
    attempt.load_into(learner)
    if attempt.resumes and not attempt.is_finished:
        attempt.go_on(learner, attempt.first_step)
    for step in range(attempt.first_step, total):
        attempt.between_updates(learner, step)
        learner.update(start)
        attempt.returns.append(-step)
        if step + 1 == when:
            if kind == "kill":
                background.wait_for_all()  # a real kill would leave no thread writing while the test looks
                raise Killed
            if kind == "signal":
                attempt.signals.append(signal.SIGTERM)
            else:
                learner.arrays["layer0"][0] = float(kind)
    attempt.finish(learner, max(total, attempt.first_step))
    return learner


def history(weights):
    return tuple(int(start) for start in weights["w"] if start)


def saves_below(folder):
    """Each save that opens, by its file."""
    found = {}
    for file in sorted(Path(folder).rglob("*")):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                if file.is_file():
                    found[file] = read(file)
        except CheckpointError:
            pass
    return found
