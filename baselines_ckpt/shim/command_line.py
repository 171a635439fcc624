"""Give our flags to ``baselines.run``, or to the driver that stands in for it on 0.1.5."""

from __future__ import annotations

import argparse
import contextlib
import contextvars
import functools
import os
from types import ModuleType
from typing import Any, Callable, Sequence

from .. import formats
from ..errors import CheckpointError, warn
from ..training import Run, logs, ranks, run
from ..training.starting import Load
from . import flags, recording
from .algorithms import ALGORITHMS
from .patching import wrap_now

_inside_main = contextvars.ContextVar("inside_main", default=False)


def hook_driver(driver: ModuleType) -> None:
    wrap_now(driver, "common_arg_parser", flags.extended_parser)
    wrap_now(driver, "main", functools.partial(_main, driver))
    wrap_now(driver, "train", functools.partial(_train, driver))


def _main(driver: ModuleType, stock: Callable[..., object], *args: Any, **kwargs: Any) -> object:
    argv: Sequence[str] | None = next(iter([*args, *kwargs.values()]), None)
    parsed, _ = driver.common_arg_parser().parse_known_args(argv)
    log_path = getattr(parsed, "log_path", None) or os.environ.get("OPENAI_LOGDIR")
    if parsed.resume and log_path:
        # Every rank is about to empty its own logs there.
        ranks.on_root(lambda: logs.keep_if_uncopied(os.path.expanduser(log_path)))
    token = _inside_main.set(True)
    try:
        return stock(*args, **kwargs)
    finally:
        _inside_main.reset(token)


def _train(
    driver: ModuleType, stock: Callable[..., object], args: argparse.Namespace, extra_args: dict[str, object]
) -> object:
    if not hasattr(args, "save_format"):  # parsed by the caller's own parser
        return stock(args, extra_args)
    with ranks.failing_together():
        own_run = flags.run_from(args)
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
        return result


def _is_hooked(driver: ModuleType, name: str) -> bool:
    """A fork's algorithm is, if its ``learn`` is one of stock's under another name."""
    if not hasattr(driver, "get_learn_function"):
        return True  # 0.1.5's driver refuses what it does not know
    learn = driver.get_learn_function(name)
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
