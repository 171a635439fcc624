"""Give our flags to ``baselines.run``, or to the driver that stands in for it on 0.1.5."""

from __future__ import annotations

import argparse
import contextlib
import contextvars
import functools
import inspect
import os
import sys
from types import ModuleType
from typing import Any, Callable, Iterator, Sequence, Tuple, cast

from typing_extensions import Protocol

from ... import envs, formats
from ...errors import CheckpointError
from ...live.baselines import binding_of
from ...storage import files
from ...training import Run, lease, logs, ranks, run
from ...training.starting import Load
from .. import mpi
from ..algorithms import ALGORITHMS
from ..learning import recording
from ..patching import names_in, wrap_now
from . import flags, playing

#: Inside ``main``: the models that it has trained.
_models: contextvars.ContextVar[list[object] | None] = contextvars.ContextVar("models", default=None)


class _Model(playing.Model, Protocol):
    def save(self, save_path: str) -> object: ...


_Trained = Tuple[_Model, playing.Env]


def is_like_stock(driver: ModuleType) -> bool:
    """A fork may have a ``run.py`` of its own making."""
    return all(hasattr(driver, name) for name in ("common_arg_parser", "main", "train"))


def hook_driver(driver: ModuleType) -> None:
    if not is_like_stock(driver):
        return
    wrap_now(driver, "common_arg_parser", flags.extended_parser)
    wrap_now(driver, "main", functools.partial(_main, driver))
    wrap_now(driver, "train", functools.partial(_train, driver))


def _main(driver: ModuleType, stock: Callable[..., object], *args: Any, **kwargs: Any) -> object:
    argv: Sequence[str] | None = next(iter([*args, *kwargs.values()]), None)
    parsed, _ = driver.common_arg_parser().parse_known_args(argv)
    log_path = getattr(parsed, "log_path", None) or os.environ.get("OPENAI_LOGDIR")
    with contextlib.ExitStack() as held:
        # Every rank is about to empty its own logs, which may be those of a job that still runs.
        if parsed.save_path:
            save_path = files.anchored(files.expanded(parsed.save_path))
            ranks.on_root(lambda: held.enter_context(lease.held(save_path)))
        if parsed.resume and log_path:
            ranks.on_root(lambda: logs.keep_if_uncopied(os.path.expanduser(log_path)))
        models: list[object] = []
        held.callback(_models.reset, _models.set(models))
        if argv is not None and not inspect.signature(stock).parameters:
            # Until November 2018 it read sys.argv, and returned nothing.
            held.callback(setattr, sys, "argv", sys.argv)
            sys.argv = [*sys.argv[:1], *argv]
            stock()
            return models[0]
        return stock(*args, **kwargs)


def _train(
    driver: ModuleType,
    stock: Callable[..., _Trained],
    args: argparse.Namespace,
    extra_args: dict[str, object],
) -> object:
    if not hasattr(args, "save_format"):  # parsed by the caller's own parser
        return stock(args, extra_args)
    with ranks.failing_together():
        own_run = flags.run_from(args)
        _check_env(driver, args)
        if not _is_hooked(driver, args.alg):
            return _noted(_train_unknown(stock, args, extra_args, own_run))

        if args.load_path is not None:
            load = Load(args.load_path, dict(args.load_rename or ()), args.load_only)
            extra_args = {**extra_args, "load_path": load}
        if run.entered() is not None and not (args.save_every or args.resume):
            own_run = None  # the Run around the script saves, and main goes on saving as it did
        elif own_run is None:
            own_run = Run(None)

        token = recording.typed_env.set((args.env, getattr(args, "env_type", None)))
        try:
            with own_run or contextlib.nullcontext(), _env_kept_to_play(driver, args):
                result = stock(args, extra_args)
        finally:
            recording.typed_env.reset(token)
    if _models.get() is None:
        return result
    if own_run is not None:
        args.save_path = None  # the Run has saved, or has had its reasons not to
    if args.play and hasattr(driver, "get_learn_function"):
        _save_and_play(args, *result)
    return _noted(result)


def _noted(result: _Trained) -> _Trained:
    models = _models.get()
    if models is not None:
        models.append(result[0])
    return result


@contextlib.contextmanager
def _env_kept_to_play(driver: ModuleType, args: argparse.Namespace) -> Iterator[None]:
    """Until September 2018, ``learn`` closed its env. A new one would lack the statistics that the policy needs."""
    if (
        not args.play
        or not hasattr(driver, "build_env")
        or "close" not in names_in(driver.get_learn_function(args.alg))
    ):
        yield
        return
    stock = driver.build_env

    def build_env(*args: Any, **kwargs: Any) -> object:
        env = stock(*args, **kwargs)
        env.close = lambda: None
        return env

    vars(driver)["build_env"] = build_env
    try:
        yield
    finally:
        vars(driver)["build_env"] = stock


def _save_and_play(args: argparse.Namespace, model: _Model, env: playing.Env) -> None:
    """The rest of master's ``main``, whose own loop cannot be replaced alone. It ends only with the process."""
    if args.save_path is not None and ranks.is_root():
        model.save(os.path.expanduser(args.save_path))
    sys.modules["baselines.logger"].log("Running trained model")
    playing.play(playing.step_of_master(model), getattr(model, "initial_state", None), _stacked_for(model, env))


def _stacked_for(model: _Model, env: Any) -> playing.Env:
    """Until October 2018, acer stacked the frames in its runner."""
    binding = binding_of(model)
    inputs = binding.tensors.get("observation") if binding and binding.algorithm == "acer" else None
    if inputs is not None and len(env.observation_space.shape) == 3:
        frames = inputs.shape.as_list()[-1] // env.observation_space.shape[-1]
        if frames > 1:
            from baselines.common.vec_env.vec_frame_stack import VecFrameStack

            env = VecFrameStack(env, frames)
    return cast(playing.Env, env)


def _check_env(driver: ModuleType, args: argparse.Namespace) -> None:
    """Baselines would fail an assertion, or fail in a worker, for an env that is unknown or lacks its package."""
    ids_by_type = getattr(driver, "_game_envs", None)
    if ids_by_type is None or args.env in ids_by_type or args.env in ids_by_type.get("retro", ()):
        return
    is_listed = any(args.env in ids for ids in ids_by_type.values())
    has_type = getattr(args, "env_type", None) is not None  # with its own, a fork can make envs that gym does not know
    if is_listed or not has_type:
        envs.check(args.env)


def _is_hooked(driver: ModuleType, name: str) -> bool:
    """A fork's algorithm is, if its ``learn`` is one of stock's under another name."""
    if not hasattr(driver, "get_learn_function"):
        return True  # 0.1.5's driver refuses what it does not know
    try:
        learn = driver.get_learn_function(name)
    except ImportError as error:
        if isinstance(error.__context__, mpi.MissingMpi):  # Baselines has gone on to look in a package of OpenAI's
            raise error.__context__ from None
        raise
    place = f"{getattr(learn, '__module__', '').partition('.')[2]}:{getattr(learn, '__name__', '')}"
    return any(place in known.learns and known.misfit(learn) is None for known in ALGORITHMS)


def _train_unknown(
    stock: Callable[..., _Trained], args: argparse.Namespace, extra_args: dict[str, object], own_run: Run | None
) -> _Trained:
    """A fork's own algorithm is watched. Given no more than ``--save_path``, its model saves in its own way."""
    for flag in ("load_rename", "load_only"):
        if getattr(args, flag):
            raise CheckpointError(f"--{flag} cannot work with --alg={args.alg}, which loads by itself; leave it out")
    if args.load_path is not None:
        extra_args = {**extra_args, "load_path": args.load_path}
    chooses_format = (args.save_format or args.policy_only) and args.save_path and run.entered() is None
    if own_run is None or not (args.save_every or args.resume or chooses_format):
        if args.save_path is not None:
            ranks.on_root(lambda: formats.check_writable(formats.destination(args.save_path)))
        return stock(args, extra_args)
    if args.resume:  # its loop counts from 0 at every start
        own_run.total_timesteps = int(args.num_timesteps) or None
    args.save_path = None
    with own_run:
        return stock(args, extra_args)
    sys.exit()  # the Run has ended the loop at the total, so there is no model to return
