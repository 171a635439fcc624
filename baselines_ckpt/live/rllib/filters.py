"""Find the MeanStdFilters of a running RLlib, and get and set their statistics."""

from __future__ import annotations

from typing import Mapping, Sequence, cast

import numpy as np

from ...formats.rllib import observation_filter as layout
from ...protocols.ray import AgentID, ConnectorPipeline, MeanStdConnector, MeanStdFilter, Policy, Runner


def of_policy(policy: Policy) -> dict[str, MeanStdFilter]:
    """On the old API stack, the filter among a policy's connectors, by its scope."""
    connectors = getattr(policy.agent_connectors, "connectors", ())
    return _last_filter([getattr(connector, "filter", None) for connector in connectors])


def of_worker(worker: Runner, policy_id: str) -> dict[str, MeanStdFilter]:
    """The filter that a rollout worker synchronises. It is the connector's too, until RLlib restores a checkpoint."""
    return _last_filter([worker.filters.get(policy_id)])


def _last_filter(candidates: Sequence[object]) -> dict[str, MeanStdFilter]:
    for candidate in reversed(candidates):
        if hasattr(candidate, "running_stats"):  # which a NoFilter has not
            return {layout.SCOPE: cast(MeanStdFilter, candidate)}
    return {}


def of_pipeline(pipeline: ConnectorPipeline | None) -> dict[AgentID, MeanStdFilter]:
    """On the new API stack, the filter of each agent."""
    from ray.rllib.connectors import env_to_module

    if pipeline is None:
        return {}
    for connector in pipeline.connectors:
        if isinstance(connector, env_to_module.MeanStdFilter):
            normaliser = cast(MeanStdConnector, connector)
            normaliser.set_state({})  # makes the filters, if it has seen no observation yet
            return dict(normaliser._filters)
    return {}


def get_statistics(filters: Mapping[str, MeanStdFilter]) -> dict[str, np.ndarray]:
    """Copies of the statistics of each scope's filter, under their saved names."""
    states = {}
    for scope, observation_filter in filters.items():
        states[scope] = [vars(running_stat) for running_stat in _running_stats(observation_filter)]
    return layout.arrays(states)


def has_statistics(observation_filter: MeanStdFilter) -> bool:
    statistics = get_statistics({layout.SCOPE: observation_filter})
    return any(count > 0 for name, count in statistics.items() if name.endswith("/count"))


def set_statistics(filters: Mapping[str, MeanStdFilter], statistics: Mapping[str, np.ndarray]) -> None:
    """Assign those of the filters' statistics that are given."""
    for scope, observation_filter in filters.items():
        running_stats = _running_stats(observation_filter)
        part_scopes = layout.part_scopes(scope, len(running_stats))
        for part_scope, running_stat in zip(part_scopes, running_stats):
            for field, _, attributes in layout.FIELDS:
                array = statistics.get(f"{part_scope}/{field}")
                if array is not None:
                    _set_field(running_stat, attributes, int(array) if field == "count" else array.copy())
                    _forget_recent(observation_filter, running_stat)


def _set_field(running_stat: object, attributes: Sequence[str], value: int | np.ndarray) -> None:
    """``attributes`` are the names that this field has had in Ray's releases, newest first."""
    present = [attribute for attribute in attributes if hasattr(running_stat, attribute)]
    setattr(running_stat, present[0], value)


def _forget_recent(observation_filter: MeanStdFilter, running_stat: object) -> None:
    """What a runner saw since the last synchronisation would be merged into the loaded statistics at the next."""
    observation_filter.reset_buffer()
    for attribute, value in list(vars(running_stat).items()):
        if "_delta" in attribute:
            setattr(running_stat, attribute, value * 0)  # a zero of the same type and shape


def _running_stats(observation_filter: MeanStdFilter) -> list[object]:
    """One RunningStat for each part of an observation."""
    import tree

    return tree.flatten(observation_filter.running_stats)
