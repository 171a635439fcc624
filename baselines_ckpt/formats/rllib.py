"""One policy out of an RLlib checkpoint, read without Ray. Only that policy's files and its filter's are opened.

RLlib has had three layouts:

- up to Ray 2.0, one file, ``checkpoint-N``, with a second pickle inside it;
- on the old API stack, ``policies/ID/policy_state.*``;
- on the new API stack, ``learner_group/learner/rl_module/ID/module_state.*``.
"""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Collection, Mapping

import numpy as np

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from . import buffers, rllib_filter, unpickle

_SUFFIXES = (".pkl", ".msgpack", ".msgpck")
_STATES = ("policy_state", "module_state")
_MODULES = ("learner_group", "learner", "rl_module")
_MARKERS = ("rllib_checkpoint.json", "class_and_ctor_args.pkl")
_OWN_FILES = frozenset([*_MARKERS, *(stem + suffix for stem in (*_STATES, "algorithm_state") for suffix in _SUFFIXES)])
_NUMBERED = re.compile(r"checkpoint-\d+")
# How a pickled dict starts, up to its first key. A single file's first value is a byte string.
_FIRST_KEY = rb"(?s)\x80.(?:\x95.{8})?\}(?:\x94|q.)\(?(?:\x8c.|X.{4})"
_SINGLE_FILE = re.compile(_FIRST_KEY + rb"(?:worker|evaluator)(?:\x94|q.)[BC\x8e]")
_POLICY_STATE = re.compile(_FIRST_KEY + rb"weights(?:\x94|q.)[]}]")


def claims(path: str) -> bool:
    """Whether this is the folder of an RLlib checkpoint or of one of its policies, or one of their state files."""
    try:
        if os.path.isdir(path):
            folder = Path(path)
            return bool(_policy_files(folder) or _single_files(folder))
        return os.path.isfile(path) and (_is_single_file(path) or _is_state_file(Path(path)))
    except OSError:
        return False  # whoever opens it next gives the reason


def read(path: str, policy: str | None) -> Checkpoint:
    """A policy's weights under RLlib's names, followed by its observation filter."""
    try:
        weights = _read(Path(os.path.abspath(path)), policy)
    except (CheckpointError, OSError) as error:
        raise CheckpointError(f"cannot read {path}: {error}") from error
    except buffers.PARSE_ERRORS as error:
        raise CheckpointError(
            f"cannot read {path}: it is damaged, or laid out like no RLlib checkpoint that this release knows "
            f"({type(error).__name__}: {str(error)[:80]!a}); use another copy, or save the policy from a running RLlib"
        ) from error
    weights.format, weights.path = "rllib", path
    return weights


def choose(ids: Collection[str], policy: str | None) -> str:
    """The policy that the caller named, or else the only one."""
    if policy is None and len(ids) == 1:
        return next(iter(ids))
    if policy is not None and policy in ids:
        return policy
    fault = f"there are {len(ids)} policies" if policy is None else f"there is no policy {policy!r}"
    raise CheckpointError(f"{fault}; choose with policy= (--policy) from: {', '.join(sorted(map(repr, ids)))}")


def as_checkpoint(weights: Any) -> Checkpoint:
    """What a policy's ``get_weights`` gives: named arrays, a list of them (eager TensorFlow) or one flat vector."""
    if isinstance(weights, dict):
        arrays = {name: value for name, value in weights.items() if isinstance(value, (np.ndarray, np.generic))}
        return Checkpoint(arrays, left_out=[str(name) for name in weights if name not in arrays])
    listed = weights if isinstance(weights, list) else [weights]
    if not all(isinstance(value, (np.ndarray, np.generic)) for value in listed):
        raise CheckpointError("this policy's weights are not arrays; choose a policy that has a network")
    return Checkpoint.unnamed(listed)


def _is_single_file(path: str) -> bool:
    # The order of a dict's keys was arbitrary before Python 3.6, but Tune's companion file is as good a sign.
    return _starts_like(path, _SINGLE_FILE) or os.path.isfile(path + ".tune_metadata")


def _is_state_file(file: Path) -> bool:
    if file.name not in _OWN_FILES:
        return False
    marked = any(file.with_name(marker).is_file() for marker in _MARKERS)
    return marked or file.suffix != ".pkl" or _starts_like(str(file), _POLICY_STATE)


def _starts_like(path: str, pattern: re.Pattern[bytes]) -> bool:
    with open(path, "rb") as file:
        return pattern.match(file.read(64)) is not None


def _single_files(folder: Path) -> list[Path]:
    named = [folder / name for name in sorted(os.listdir(folder)) if _NUMBERED.fullmatch(name)]
    return [file for file in named if file.is_file() and _is_single_file(str(file))]


def _state_file(folder: Path, *stems: str) -> Path | None:
    files = (folder / (stem + suffix) for stem in stems for suffix in _SUFFIXES)
    return next((file for file in files if file.is_file()), None)


def _states_below(folder: Path, *stems: str) -> dict[str, Path]:
    files = (_state_file(child, *stems) for child in sorted(folder.iterdir())) if folder.is_dir() else ()
    return {file.parent.name: file for file in files if file}


def _policy_files(folder: Path) -> dict[str, Path]:
    """The state file of each policy, from any folder between a checkpoint's top and a policy's own."""
    holders = [folder / "policies", *(folder.joinpath(*_MODULES[depth:]) for depth in range(len(_MODULES)))]
    own = _state_file(folder, *_STATES)
    if own or folder.name == "policies":  # a module of modules has an empty state of its own
        holders.append(folder)
    candidates = [*(_states_below(holder, *_STATES) for holder in holders), {folder.name: own} if own else {}]
    return next((files for files in candidates if files and _is_state_file(next(iter(files.values())))), {})


def _read(path: Path, policy: str | None) -> Checkpoint:
    if path.is_file() and _is_single_file(str(path)):
        return _read_single_file(path, policy)
    folder = path if path.is_dir() else path.parent
    files = {folder.name: path} if path.is_file() and path.stem == "policy_state" else _policy_files(folder)
    if not files:
        singles = _single_files(folder) if path.is_dir() else []
        if not singles:
            raise CheckpointError("no policy's weights lie beside it; copy the checkpoint's whole folder")
        if len(singles) > 1:
            raise CheckpointError(f"it holds several checkpoints; name one of: {', '.join(f.name for f in singles)}")
        return _read_single_file(singles[0], policy)

    # A policy that was exported by itself has no id to hold the caller's choice against.
    alone = folder in (file.parent for file in files.values()) and folder.parent.name not in ("policies", "rl_module")
    file = files[choose(files, None if alone else policy)]
    state = _load(file)
    if file.stem == "policy_state":
        weights, statistics = state["weights"], _old_stack_filter(state, file.parent)
    else:
        weights, statistics = state, _new_stack_filter(file.parent)
    return _assembled(weights, statistics, None if alone else file.parent.name)


def _read_single_file(file: Path, policy: str | None) -> Checkpoint:
    top = _load(file)
    if "weights" in top:  # ES and ARS have no rollout worker
        return _assembled(top["weights"], rllib_filter.unpickled(top.get("filter")), None)
    worker = unpickle.loads(top["worker" if "worker" in top else "evaluator"])
    ids = {str(key): key for key in worker["state"]}
    chosen = choose(ids, policy)
    state = worker["state"][ids[chosen]]
    if isinstance(state, list) and isinstance(state[-1], (int, float)):  # early DQN: the weights, then epsilon
        state = state[0]
    if isinstance(state, dict):
        state = state.get("weights", state.get("_state", state))
    return _assembled(state, rllib_filter.unpickled(worker["filters"].get(ids[chosen])), chosen)


def _assembled(state: Any, statistics: Mapping[str, np.ndarray], policy: str | None) -> Checkpoint:
    weights = as_checkpoint(state)
    if not weights:
        raise CheckpointError("this policy has no weights; choose a policy that has a network")
    if policy is not None:
        weights.metadata["policy"] = policy
    return weights.replace({**weights, **statistics})


def _old_stack_filter(state: dict[str, Any], folder: Path) -> dict[str, np.ndarray]:
    pipeline = state.get("connector_configs", {}).get("agent")
    if pipeline:
        found = [kept["running_stats"] for _, kept in pipeline[1] if isinstance(kept, dict) and "running_stats" in kept]
        return rllib_filter.arrays({rllib_filter.SCOPE: found[0]}) if found else {}
    # With connectors off, the filter is the worker's and not the policy's.
    file = _state_file(folder.parent.parent, "algorithm_state") if folder.parent.name == "policies" else None
    return rllib_filter.unpickled(_load(file)["worker"]["filters"].get(folder.name)) if file else {}


def _new_stack_filter(folder: Path) -> dict[str, np.ndarray]:
    if folder.parts[-4:-1] != _MODULES:
        return {}
    top = folder.parents[3]
    for pipeline in (top / "env_runner" / "env_to_module_connector", top / "env_to_module_connector"):
        # Each connector's folder is named after its class, which may be the user's.
        for file in _states_below(pipeline, "state").values():
            state = _load(file)
            if state and all(isinstance(kept, dict) and "running_stats" in kept for kept in state.values()):
                scopes = rllib_filter.agent_scopes(state, folder.name, os.listdir(folder.parent))
                return rllib_filter.arrays({scope: state[agent]["running_stats"] for agent, scope in scopes.items()})
    return {}


def _load(file: Path) -> Any:
    data = np.fromfile(file, np.uint8).data
    if file.suffix not in (".msgpack", ".msgpck"):
        return unpickle.loads(data)
    import msgpack

    return msgpack.unpackb(data, object_hook=_msgpack_array, strict_map_key=False)


def _msgpack_array(fields: dict[Any, Any]) -> Any:
    """Undo msgpack-numpy for numbers. Its own decoder would hand an array of objects to pickle."""
    if b"nd" not in fields or not re.fullmatch(r"[<>|][biufc]\d+", str(fields[b"type"])):
        return fields
    return np.frombuffer(bytearray(fields[b"data"]), fields[b"type"]).reshape(fields.get(b"shape", ()))
