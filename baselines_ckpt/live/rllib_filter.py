"""Find the MeanStdFilters of a running RLlib, and get and set their statistics."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from ..formats import rllib_filter as layout


def of_policy(policy: Any) -> dict[str, Any]:
    """On the old API stack, the filter among a policy's connectors, by its scope."""
    connectors = getattr(policy.agent_connectors, "connectors", ())
    return _scoped(*(getattr(connector, "filter", None) for connector in connectors))


def of_worker(worker: Any, policy: str) -> dict[str, Any]:
    """The filter that a rollout worker synchronises. It is the connector's too, until RLlib restores a checkpoint."""
    return _scoped(worker.filters.get(policy))


def of_pipeline(pipeline: Any) -> dict[Any, Any]:
    """On the new API stack, the filter of each agent."""
    from ray.rllib.connectors.env_to_module import MeanStdFilter

    for connector in getattr(pipeline, "connectors", ()):
        if isinstance(connector, MeanStdFilter):
            connector.set_state({})  # makes the filters, if it has seen no observation yet
            return dict(connector._filters)
    return {}


def arrays(filters: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return layout.arrays({scope: [vars(part) for part in _parts(found)] for scope, found in filters.items()})


def assign(filters: Mapping[str, Any], statistics: Mapping[str, np.ndarray]) -> None:
    for scope, found in filters.items():
        parts = _parts(found)
        for part_scope, part in zip(layout.part_scopes(scope, len(parts)), parts):
            for name, _, attributes in layout.FIELDS:
                value = statistics.get(f"{part_scope}/{name}")
                if value is not None:
                    attribute = next(attribute for attribute in attributes if hasattr(part, attribute))
                    setattr(part, attribute, int(value) if name == "count" else value.copy())
                    _forget_recent(found, part)


def _forget_recent(found: Any, part: Any) -> None:
    """What a runner saw since the last synchronisation would be merged into the loaded statistics at the next."""
    found.reset_buffer()
    vars(part).update({name: value * 0 for name, value in vars(part).items() if "_delta" in name})


def _scoped(*candidates: Any) -> dict[str, Any]:
    filters = [candidate for candidate in candidates if hasattr(candidate, "running_stats")]
    return {layout.SCOPE: filters[-1]} if filters else {}


def _parts(found: Any) -> list[Any]:
    import tree

    return tree.flatten(found.running_stats)
