"""Point Baselines' saving and loading at this package, without editing a file of it."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any, Callable

from ..live import normalisation
from ..live.baselines import bind
from . import flags, job, methods, schedules, signals, training, views
from .algorithms import ALGORITHMS, CALLBACK, POLICY, Algorithm
from .patching import MASTER, PYPI, when_imported, wrap, wrap_now


@functools.lru_cache(maxsize=None)
def install() -> None:
    """Register every hook, once. Nothing of Baselines is imported."""
    for function in (methods.save_variables, methods.load_variables, methods.save_state, methods.load_state):
        wrap(f"common.tf_util:{function.__name__}", function)
    when_imported("deepq.deepq", _keep_private_saves_stock, MASTER)
    wrap("deepq.build_graph:build_act", views.build_act, MASTER)
    wrap("deepq.build_graph:build_act_with_param_noise", views.build_act, MASTER)
    wrap("common.running_mean_std:TfRunningMeanStd.__init__", _new_statistics)
    wrap("common.vec_env.subproc_vec_env:SubprocVecEnv.__init__", signals.shield_workers)
    wrap("a2c.utils:Scheduler.__init__", schedules.new_scheduler)
    when_imported("run", hook_driver)

    for algorithm in ALGORITHMS:
        wrap(algorithm.learn, functools.partial(training.learn, algorithm), algorithm.edition)
        module, _, _ = algorithm.model.partition(":")
        when_imported(module, functools.partial(_hook_model, algorithm), algorithm.edition)
    for pause, edition in {(a.pause, a.edition) for a in ALGORITHMS if a.pause != CALLBACK}:
        wrap(pause, training.pause_before, edition)


def hook_driver(module: ModuleType) -> None:
    """Give our flags to ``baselines.run``, or to the driver that stands in for it on 0.1.5."""
    wrap_now(module, "common_arg_parser", flags.extended_parser)
    wrap_now(module, "train", functools.partial(job.train, {a.name: a.format for a in ALGORITHMS}))


def _hook_model(algorithm: Algorithm, module: ModuleType) -> None:
    method = algorithm.model.partition(":")[2]
    model_class = getattr(module, method.partition(".")[0])
    verbs = {"save": methods.pypi_save if algorithm.edition == PYPI else methods.save, "load": methods.load}
    for name, verb in verbs.items():
        setattr(model_class, name, verb)

    def build(stock: Callable[..., None], model: Any, *args: Any, **kwargs: Any) -> None:
        stock(model, *args, **kwargs)
        view = algorithm.view(model)
        if algorithm.model == POLICY:
            view = view._replace(env=args[0] if args else kwargs.get("env"))
        if view.session is not None:
            _bind(algorithm, model, view)
        for name in verbs.keys() & vars(model).keys():
            setattr(model, name, verbs[name].__get__(model))

    wrap_now(module, method, build)


def _bind(algorithm: Algorithm, model: Any, view: views.View) -> None:
    learning = training.current_training.get()
    if learning and (learning.algorithm is not algorithm or learning.model is not None):
        learning = None
    # Every algorithm builds policies, but only trpo_mpi takes one for its model.
    name = None if algorithm.model == POLICY and not learning else algorithm.name
    env = learning.env if learning and view.env is None else view.env
    binding = bind(model, view.session, view.tensors, env, name, algorithm.format)
    if learning:
        learning.adopt(model, binding)


def _keep_private_saves_stock(deepq: ModuleType) -> None:
    """deepq's best-so-far model and the file inside ``save_act``'s zip must stay what stock code expects."""
    for name in ("save_variables", "load_variables"):
        setattr(deepq, name, getattr(deepq, name).__wrapped__)


def _new_statistics(stock: Callable[..., None], statistics: Any, *args: Any, **kwargs: Any) -> None:
    stock(statistics, *args, **kwargs)
    normalisation.watch(statistics)
