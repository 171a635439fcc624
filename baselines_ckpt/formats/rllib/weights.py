"""A policy's weights and its observation filter, out of the state files of an RLlib checkpoint.

A state is ``Any`` here: it is whatever some release of RLlib pickled, and a surprise in it is reported as damage.
"""

from __future__ import annotations

from os.path import basename, dirname
from typing import Any, Collection

import numpy as np

from ...checkpoint import Checkpoint
from ...errors import CheckpointError
from ...storage import files
from ..parts import buffers
from ..parts.source import Source
from ..pickles import unpickle
from . import configs, layout, observation_filter, settings, state_files
from .settings import Settings


def read(source: Source) -> Checkpoint:
    """A policy's weights under RLlib's names, followed by its observation filter."""
    try:
        weights = _read(files.absolute(source.path), source.policy)
    except buffers.PARSE_ERRORS as error:
        raise CheckpointError(
            "it is damaged, or laid out like no RLlib checkpoint that this release knows "
            f"({type(error).__name__}: {str(error)[:80]!a}); use another copy, or save the policy from a running RLlib"
        ) from error
    weights.format = "rllib"
    return weights


def choose(ids: Collection[str], policy: str | None) -> str:
    """The policy that the caller named, or else the only one."""
    if policy is None and len(ids) == 1:
        return next(iter(ids))
    if policy is not None and policy in ids:
        return policy
    fault = f"there are {len(ids)} policies" if policy is None else f"there is no policy {policy!r}"
    raise CheckpointError(f"{fault}; choose with policy= (--policy) from: {', '.join(sorted(map(repr, ids)))}")


def as_checkpoint(weights: object) -> Checkpoint:
    """What a policy's ``get_weights`` gives: named arrays, a list of them (eager TensorFlow) or one flat vector."""
    if isinstance(weights, dict):
        arrays = {name: value for name, value in weights.items() if isinstance(value, (np.ndarray, np.generic))}
        return Checkpoint(arrays, left_out=[str(name) for name in weights if name not in arrays])
    listed = weights if isinstance(weights, list) else [weights]
    if not all(isinstance(value, (np.ndarray, np.generic)) for value in listed):
        raise CheckpointError("this policy's weights are not arrays; choose a policy that has a network")
    return Checkpoint.unnamed(listed)


def _read(path: str, policy: str | None) -> Checkpoint:
    if layout.is_single_file(path):
        return _read_single_file(path, policy)
    is_folder = files.is_folder(path)
    folder = path if is_folder else dirname(path)
    if not is_folder and layout.stem(path) == "policy_state":
        by_policy = {basename(folder): path}
    else:
        by_policy = layout.policy_files(folder)
    if by_policy:
        return _read_policy(folder, by_policy, policy)

    singles = layout.single_files(folder) if is_folder else []
    if not singles:
        raise CheckpointError("no policy's weights lie beside it; copy the checkpoint's whole folder")
    if len(singles) > 1:
        raise CheckpointError(f"it holds several checkpoints; name one of: {', '.join(map(basename, singles))}")
    return _read_single_file(singles[0], policy)


def _read_policy(folder: str, by_policy: dict[str, str], policy: str | None) -> Checkpoint:
    # A policy that was exported by itself has no id to hold the caller's choice against.
    is_policy_folder = any(dirname(file) == folder for file in by_policy.values())
    alone = is_policy_folder and basename(dirname(folder)) not in ("policies", "rl_module")
    chosen = choose(by_policy, None if alone else policy)
    file = by_policy[chosen]
    state = state_files.load(file)
    if layout.stem(file) == "policy_state":
        weights, found = state["weights"], _old_stack_filter(state, dirname(file))
        config = configs.of_policy_state(state)
    else:
        weights, found = state, _new_stack_filter(dirname(file))
        config = configs.of_module_folder(dirname(file))
    return _assembled(weights, found, config, None if alone else chosen)


def _read_single_file(file: str, policy: str | None) -> Checkpoint:
    top = state_files.load(file)
    if "weights" in top:  # ES and ARS have no rollout worker
        return _assembled(top["weights"], _pickled_filter(top.get("filter")), {}, None)
    worker = unpickle.loads(top["worker" if "worker" in top else "evaluator"])
    ids = {str(key): key for key in worker["state"]}
    chosen = choose(ids, policy)
    state = worker["state"][ids[chosen]]
    if isinstance(state, list) and isinstance(state[-1], (int, float)):  # early DQN: the weights, then epsilon
        state = state[0]
    if isinstance(state, dict):
        state = state.get("weights", state.get("_state", state))
    found = _pickled_filter(worker["filters"].get(ids[chosen]))
    return _assembled(state, found, configs.of_single_file(file, worker, ids[chosen]), chosen)


def _assembled(state: object, of_filter: Checkpoint, config: Settings, policy: str | None) -> Checkpoint:
    """``of_filter`` has the filter's statistics, and its options as metadata."""
    weights = as_checkpoint(state)
    if not weights:
        raise CheckpointError("this policy has no weights; choose a policy that has a network")
    if policy is not None:
        weights.metadata["policy"] = policy
    weights.metadata[settings.KEY] = {**config, **of_filter.metadata}
    return weights.replace({**weights, **of_filter})


def _is_filter(state: object) -> bool:
    return isinstance(state, dict) and "running_stats" in state


def _pickled_filter(stand_in: object) -> Checkpoint:
    return Checkpoint(observation_filter.unpickled(stand_in), settings.of_filter(stand_in))


def _old_stack_filter(state: dict[str, Any], policy_folder: str) -> Checkpoint:
    pipeline = state.get("connector_configs", {}).get("agent")
    if pipeline:
        for _, connector in pipeline[1]:
            if _is_filter(connector):
                statistics = observation_filter.arrays({observation_filter.SCOPE: connector["running_stats"]})
                return Checkpoint(statistics, settings.of_filter(connector))
        return Checkpoint({})
    # With connectors off, the filter is the worker's and not the policy's.
    policies = dirname(policy_folder)
    file = layout.state_file(dirname(policies), "algorithm_state")
    if basename(policies) != "policies" or file is None:
        return Checkpoint({})
    filters = state_files.load(file)["worker"]["filters"]
    return _pickled_filter(filters.get(basename(policy_folder)))


def _new_stack_filter(policy_folder: str) -> Checkpoint:
    top = layout.top_of_module(policy_folder)
    pipeline = top and layout.pipeline_folder(top)
    if not pipeline:
        return Checkpoint({})
    # Each connector's folder is named after its class, which may be the user's.
    for file in layout.states_below(pipeline, "state").values():
        by_agent = state_files.load(file)
        if by_agent and all(map(_is_filter, by_agent.values())):
            policies = files.names_in(dirname(policy_folder))
            scopes = observation_filter.agent_scopes(by_agent, basename(policy_folder), policies)
            statistics = {scope: by_agent[agent]["running_stats"] for agent, scope in scopes.items()}
            any_agent = next(iter(by_agent))  # one connector gives all of its filters the same options
            return Checkpoint(observation_filter.arrays(statistics), settings.of_filter(by_agent[any_agent]))
    return Checkpoint({})
