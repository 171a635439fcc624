"""One call of an algorithm's ``learn``, seen from outside: its model, its steps, and the pauses between updates."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import inspect
import os
import sys
from typing import Any, Callable, Iterator

from ..live.baselines import Binding
from . import methods, ranks
from .algorithms import CALLBACK, Algorithm
from .job import Job, current_job

current_training: contextvars.ContextVar[Training | None] = contextvars.ContextVar("training", default=None)


class _TotalReached(BaseException):
    """Leaves a loop that can only count whole epochs."""


def learn(algorithm: Algorithm, stock: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    parameters = inspect.signature(stock).parameters
    defaults = {name: p.default for name, p in parameters.items() if p.default is not p.empty}
    arguments = {**defaults, **dict(zip(parameters, args)), **kwargs}
    training = Training(algorithm, arguments, current_job.get())
    # In a copy of the context, so that what the call sets there ends with it.
    return contextvars.copy_context().run(training.run, stock)


def pause_before(stock: Callable[..., Any], instance: Any, *args: Any, **kwargs: Any) -> Any:
    training = current_training.get()
    # An evaluation runner calls the same method, but with a batch still waiting to be trained on.
    if training is None or training.pauser not in (None, instance):
        return stock(instance, *args, **kwargs)
    training.pause(instance)
    token = current_training.set(None)  # her retries by recursion, on one rank alone
    try:
        return stock(instance, *args, **kwargs)
    finally:
        current_training.reset(token)


class Training:
    def __init__(self, algorithm: Algorithm, arguments: dict[str, Any], job: Job | None) -> None:
        self.algorithm, self.job = algorithm, job
        self.env: Any = arguments.get("env")
        self.model: Any = None
        self.pauser: Any = None
        self._arguments = arguments
        self._start = self._step = job.start if job else 0
        self._total = arguments.get("total_timesteps")
        self._env_calls = 0
        self._returns: collections.deque[float] = collections.deque(maxlen=100)
        self._pending_load: Any = None
        self._interval = 0
        self._on_leaving = contextlib.ExitStack()

    def run(self, stock: Callable[..., Any]) -> Any:
        current_training.set(self)
        current_job.set(None)  # a learn() inside a callback is not the job's
        self._adapt_arguments()
        with self._on_leaving, self._watching_env() if self.job or self._interval else contextlib.nullcontext():
            result = None
            with contextlib.suppress(_TotalReached):
                result = stock(**self._arguments)
            if self.model is not None:
                self._between_updates()
        return self.model if result is None else result

    def adopt(self, model: Any, binding: Binding) -> None:
        self.model = model
        if self.job:
            self.job.adopt(binding)
        queue = getattr(model, "q_runner", None)
        if queue is not None:  # acktr stops its threads only if it runs to the end, and Python would wait for them
            create_threads = queue.create_threads

            def create_stoppable_threads(session: Any, coord: Any, **options: Any) -> Any:
                self._on_leaving.callback(coord.request_stop)
                return create_threads(session, coord, **options)

            queue.create_threads = create_stoppable_threads

    def _adapt_arguments(self) -> None:
        algorithm, arguments, job = self.algorithm, self._arguments, self.job
        if job and job.weights is not None:
            arguments["load_path"] = job.weights
        if not algorithm.loads or (job and job.load_options):
            self._pending_load = arguments.pop("load_path", None)
        # Stock ppo2 would number a resumed run's saves from 1 again, over the earlier ones.
        if algorithm.interval_path and arguments["save_interval"] and (self._start or not algorithm.interval_works):
            self._interval, arguments["save_interval"] = arguments["save_interval"], 0
        if job and job.finished:
            arguments["total_timesteps"] = 0
        elif self._start and algorithm.resume:
            algorithm.resume(arguments, self._start)
        if algorithm.pause == CALLBACK:
            callback = arguments["callback"]

            def pausing_callback(variables: dict[str, Any], module: dict[str, Any]) -> Any:
                self.pause(variables)
                return callback and callback(variables, module)

            arguments["callback"] = pausing_callback

    def pause(self, pauser: Any) -> None:
        self.pauser = pauser
        if self.model is not None:
            self._between_updates()
            if self._start and self.algorithm.resume is None and self._step >= (self._total or 0):
                raise _TotalReached

    def _between_updates(self) -> None:
        if self._pending_load is not None:
            source, self._pending_load = self._pending_load, None
            methods.load(self.model, source, **(self.job.load_options if self.job else {}))
        previous = self._step
        if self.pauser is not None:
            self._step = self._start + self.algorithm.steps(self.pauser, self.env, self._env_calls)
        if self.job:
            self.job.between_updates(self._step, self._returns)
        if self._interval and self._step > previous:
            self._save_at_interval()

    def _save_at_interval(self) -> None:
        update = self._step // (self.env.num_envs * self._arguments["nsteps"])
        folder = sys.modules["baselines.logger"].get_dir()
        if (update == 1 or update % self._interval == 0) and folder and ranks.is_root():
            path = os.path.join(folder, str(self.algorithm.interval_path).format(update))
            print("Saving to", path)
            self.model.save(path)

    @contextlib.contextmanager
    def _watching_env(self) -> Iterator[None]:
        """Count the env's steps and collect the returns that Baselines' Monitor reports."""
        # acer wraps the env it is given, and a wrapper calls only the two halves of `step`.
        name = "step_wait" if hasattr(self.env, "step_wait") else "step"
        step, was_own = getattr(self.env, name), name in vars(self.env)

        def watched_step(*args: Any) -> Any:
            outcome = step(*args)
            self._env_calls += 1
            infos = [outcome[3]] if isinstance(outcome[3], dict) else outcome[3]
            self._returns.extend(float(info["episode"]["r"]) for info in infos if "episode" in info)
            return outcome

        setattr(self.env, name, watched_step)
        try:
            yield
        finally:
            if was_own:
                setattr(self.env, name, step)
            else:
                delattr(self.env, name)
