"""Give our flags to ``baselines.run``, or to the driver that stands in for it on 0.1.5."""

from __future__ import annotations

import argparse
import contextlib
import contextvars
import functools
import os
import sys
from types import ModuleType
from typing import Any, Callable, Sequence

from typing_extensions import Protocol

from ... import envs, formats
from ...errors import CheckpointError, warn
from ...storage import files
from ...training import Run, lease, logs, ranks, run
from ...training.starting import Load
from .. import mpi
from ..algorithms import ALGORITHMS
from ..learning import recording
from ..patching import wrap_now
from . import flags, playing

_inside_main = contextvars.ContextVar("inside_main", default=False)


class _Model(playing.Model, Protocol):
    def save(self, save_path: str) -> object: ...


def hook_driver(driver: ModuleType) -> None:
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
        held.callback(_inside_main.reset, _inside_main.set(True))
        return stock(*args, **kwargs)


def _train(
    driver: ModuleType,
    stock: Callable[..., tuple[_Model, playing.Env]],
    args: argparse.Namespace,
    extra_args: dict[str, object],
) -> object:
    if not hasattr(args, "save_format"):  # parsed by the caller's own parser
        return stock(args, extra_args)
    with ranks.failing_together():
        own_run = flags.run_from(args)
        _check_env(driver, args)
        if not _is_hooked(driver, args.alg):
            _check_flags_of_unknown_algorithm(args)
            loading = {} if args.load_path is None else {"load_path": args.load_path}
            return stock(args, {**extra_args, **loading})

        if args.load_path is not None:
            load = Load(args.load_path, dict(args.load_rename or ()), args.load_only)
            extra_args = {**extra_args, "load_path": load}
        if run.entered() is not None and not (args.save_every or args.resume):
            own_run = None  # the Run around the script saves, and main goes on saving as it did
        elif own_run is None:
            own_run = Run(None)

        token = recording.typed_env.set((args.env, args.env_type))
        try:
            with own_run or contextlib.nullcontext():
                result = stock(args, extra_args)
        finally:
            recording.typed_env.reset(token)
        if own_run is not None and _inside_main.get():
            args.save_path = None  # the Run has saved, or has had its reasons not to
    if args.play and _inside_main.get() and hasattr(driver, "get_learn_function"):
        _save_and_play(args, *result)
    return result


def _save_and_play(args: argparse.Namespace, model: _Model, env: playing.Env) -> None:
    """The rest of master's ``main``, whose own loop cannot be replaced alone. It ends only with the process."""
    if args.save_path is not None and ranks.is_root():
        model.save(os.path.expanduser(args.save_path))
    sys.modules["baselines.logger"].log("Running trained model")
    playing.play(playing.step_of_master(model), getattr(model, "initial_state", None), env)


def _check_env(driver: ModuleType, args: argparse.Namespace) -> None:
    """Baselines would fail an assertion, or fail in a worker, for an env that is unknown or lacks its package."""
    ids_by_type = getattr(driver, "_game_envs", None)
    if ids_by_type is None or args.env in ids_by_type or args.env in ids_by_type.get("retro", ()):
        return
    is_listed = any(args.env in ids for ids in ids_by_type.values())
    if is_listed or args.env_type is None:  # with a type of its own, a fork can make envs that gym does not know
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
    return any(getattr(learn, "__module__", None) == f"baselines.{known.module}" for known in ALGORITHMS)


def _check_flags_of_unknown_algorithm(args: argparse.Namespace) -> None:
    """It trains and saves as in stock Baselines, signals included."""
    for flag in ("save_every", "resume", "load_rename", "load_only"):
        if getattr(args, flag):
            raise CheckpointError(f"--{flag} cannot work with --alg={args.alg}, whose loop is not known; leave it out")
    for flag in ("save_format", "policy_only"):
        if getattr(args, flag):
            warn(f"--{flag} has no effect on --alg={args.alg}, whose model saves in its own way")
    if args.save_path is not None:
        ranks.on_root(lambda: formats.check_writable(formats.destination(args.save_path)))
