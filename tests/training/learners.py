"""A run's logic needs no Baselines, only something that learns. This learner's weights tell their own history."""

import collections
import contextlib
import errno
import os
import signal
import warnings
from pathlib import Path
from unittest import mock

import numpy as np

from baselines_ckpt import Checkpoint, CheckpointError, Run, read
from baselines_ckpt.live import Adapter
from baselines_ckpt.live.matching import Slot
from baselines_ckpt.run_record import RunRecord
from baselines_ckpt.storage import atomic, background
from baselines_ckpt.training.attempt import attempted
from baselines_ckpt.training.learner import State
from baselines_ckpt.training.replay import Buffer
from baselines_ckpt.training.starting import Load

MAX_STEPS = 32
NOTICES = [name for name in ("SIGHUP", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


class Killed(BaseException):
    pass


class Broken(Exception):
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


def train(
    path, total, start=1, *, trouble=None, layers=1, replays=False, load=None, record=None, learner=None, **settings
):
    """One start of a run, with a pause before each step. ``trouble`` is a kind, and the step that it strikes.

    A function for a kind is called in the env.
    """
    kind, when = trouble or (None, None)
    fields = {"algorithm": "history", "total_timesteps": total, "network": {"num_layers": layers}, **(record or {})}
    learner = learner or Historian(layers, replays)
    with contextlib.ExitStack() as held:
        attempt = attempted(Run(path, **settings), RunRecord(**fields), "joblib", load and Load(load), None)
        attempt = held.enter_context(attempt)
        attempt.load_into(learner)
        if attempt.resumes and not attempt.is_finished:
            attempt.go_on(learner, attempt.first_step)
        for step in range(attempt.first_step, total):
            attempt.between_updates(learner, step)
            if step == when and (kind in IN_THE_ENV or callable(kind)):
                with attempt.at_rest:
                    IN_THE_ENV.get(kind, kind)()
            learner.update(start)
            attempt.returns.append(-step)
            if step + 1 == when and kind == "full disk":
                held.enter_context(full_disk(path))
            elif step + 1 == when and kind not in IN_THE_ENV and not callable(kind):
                strike(kind, learner, attempt)
        attempt.finish(learner, max(total, attempt.first_step))
    return learner


def strike(kind, learner, attempt):
    """At the end of an update, before the run knows that it is whole."""
    if kind == "kill":
        background.wait_for_all()  # a real kill would leave no thread writing while the test looks
        attempt.break_off = lambda error: None
        raise Killed
    if kind == "error":
        fail()
    if kind == "signal":
        send(signal.SIGTERM)
    elif kind.startswith("SIG"):
        send(getattr(signal, kind))
    else:
        learner.arrays["layer0"][0] = float(kind)


@contextlib.contextmanager
def full_disk(path):
    """Nothing can be written whose name starts like this."""
    stock = atomic.staged

    def staged(file, chunks):
        if file.startswith(str(path)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return stock(file, chunks)

    with mock.patch.object(atomic, "staged", staged):
        yield


def send(number):
    signal.raise_signal(number) if hasattr(signal, "raise_signal") else os.kill(os.getpid(), number)


def fail():
    raise Broken("the simulator has gone")


IN_THE_ENV = {"env error": fail, "signal kills env": lambda: (send(signal.SIGTERM), fail())}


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
