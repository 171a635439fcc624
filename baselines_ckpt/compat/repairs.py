"""What single modules of Baselines need beyond the stand-ins: one table, and the repairs that it names."""

from __future__ import annotations

import functools
import importlib
import inspect
from types import ModuleType
from typing import Any, Callable

from . import graph_functions, imports


def adapt(module: ModuleType) -> None:
    if graph_functions.runs_in_v1_mode(getattr(module, "learn", None), module):
        _learn_that_builds_its_graph(module)
    for repair in _REPAIRS.get(module.__name__.partition(".")[2], ()):
        repair(module)


def _old_numpy(module: Any) -> None:
    from . import old_numpy

    module.np = old_numpy


def _old_float(module: Any) -> None:
    from . import old_numpy

    module.float = old_numpy.to_float


def _plain_dict_spaces(module: Any) -> None:
    """It asserts that a Dict space holds an OrderedDict."""
    module.OrderedDict = dict


def _convert_arguments(owner: Any, name: str, **converters: Callable[[Any], Any]) -> None:
    """Pass the named arguments of a function, if this release of Baselines has it, through their converters."""
    function = getattr(owner, name, None)
    if function is None:
        return
    signature = inspect.signature(function)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        for parameter, convert in converters.items():
            if call.arguments.get(parameter) is not None:
                call.arguments[parameter] = convert(call.arguments[parameter])
        return function(*call.args, **call.kwargs)

    setattr(owner, name, wrapper)


def _with_old_api(env: Any) -> Any:
    if imports.has_old_gym():
        return env
    from . import old_envs

    return old_envs.with_old_api(env)


def _learn_that_builds_its_graph(module: Any) -> None:
    """It steps the env in the same function, and that env may be a bare one."""
    _convert_arguments(
        module,
        "learn",
        env=lambda env: graph_functions.EnvInUserMode(_with_old_api(env)),
        callback=graph_functions.in_user_mode,
    )


def _make_with_old_api(make: Callable[[], Any]) -> Any:
    return _with_old_api(make())


def _vectorised_env(class_name: str, module: Any) -> None:
    _convert_arguments(
        getattr(module, class_name),
        "__init__",
        env_fns=lambda makers: [functools.partial(_make_with_old_api, make) for make in makers],
    )


class _Worker:
    """A process's target. A spawned child unpickles it first, which installs us before Baselines is imported."""

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self._function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _import_worker, (self._function.__module__, self._function.__name__)


def _import_worker(module: str, name: str) -> Any:
    from . import install

    install()
    return getattr(importlib.import_module(module), name)


def _spawned(function_name: str, module: Any) -> None:
    setattr(module, function_name, _Worker(getattr(module, function_name)))


def _users_env_modules(module: Any) -> None:
    """`--env=module:Id` names code of the user's, which may be as old as Baselines or use eager TensorFlow."""
    if hasattr(module, "make_env"):
        module.make_env = graph_functions.in_user_mode(module.make_env)
        _convert_arguments(module, "make_env", env_id=imports.admit_env_module)


_REPAIRS: dict[str, list[Callable[[Any], None]]] = {
    "common.cmd_util": [_users_env_modules],
    "common.tests.util": [_old_float],
    "common.vec_env.dummy_vec_env": [_old_numpy, functools.partial(_vectorised_env, "DummyVecEnv")],
    "common.vec_env.shmem_vec_env": [
        functools.partial(_vectorised_env, "ShmemVecEnv"),
        functools.partial(_spawned, "_subproc_worker"),
    ],
    "common.vec_env.subproc_vec_env": [
        functools.partial(_vectorised_env, "SubprocVecEnv"),
        functools.partial(_spawned, "worker"),
    ],
    "common.vec_env.util": [_plain_dict_spaces],
    "deepq.deepq": [_old_float],
    "deepq.replay_buffer": [_old_numpy],
    "gail.trpo_mpi": [_old_numpy],
    "ppo1.pposgd_simple": [_old_numpy],
    "trpo_mpi.trpo_mpi": [_old_numpy],
}
