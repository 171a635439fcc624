"""RLlib's MeanStdFilter as arrays, named alike whichever release or API stack it came from.

A filter holds one running statistic for each part of an observation, and a statistic is three arrays:
``observation_filter/[AGENT/][PART/]{count, mean, squared_deviations}``.
"""

from __future__ import annotations

from typing import Any, Collection, Iterator, Mapping, Sequence, TypeVar

import numpy as np

from ..pickles import saved_objects
from ..pickles.inert import attributes_of

SCOPE = "observation_filter"
#: Our name for each array, its dtype, and the attributes of RunningStat that have held it, newest first.
FIELDS = [
    ("count", np.int64, ("num_pushes", "_n")),
    ("mean", np.float64, ("mean_array", "_M")),
    ("squared_deviations", np.float64, ("sum_sq_diff_array", "std_array", "_S")),
]
_MAX_PARTS = 10_000

Agent = TypeVar("Agent")  # an env may name its agents by strings or by numbers


def agent_scopes(agents: Collection[Agent], policy: str, policies: Collection[str]) -> dict[Agent, str]:
    """The agents whose filters travel with a policy on the new API stack, and the scope of each.

    There a filter belongs to an agent, and only the user's code knows which policy acts for it. So all of them
    travel, unless there is one agent or each has a policy of its own name.
    """
    if len(agents) == 1:
        return dict.fromkeys(agents, SCOPE)
    if policy in agents and all(agent in policies for agent in agents):
        return {agent: SCOPE for agent in agents if agent == policy}
    return {agent: f"{SCOPE}/{agent}" for agent in agents}


def part_scopes(scope: str, parts: int) -> list[str]:
    return [scope] if parts == 1 else [f"{scope}/{part}" for part in range(parts)]


def arrays(statistics: Mapping[str, Sequence[Mapping[str, object]]]) -> dict[str, np.ndarray]:
    """Copy the filter of each scope, given as the attributes, or the ``to_state()``, of its RunningStats."""
    found = {}
    for scope, states in statistics.items():
        for part, state in zip(part_scopes(scope, len(states)), states):
            for name, dtype, attributes in FIELDS:
                found[f"{part}/{name}"] = np.array(saved_objects.array(_first_present(state, attributes)), dtype)
    return found


def _first_present(state: Mapping[str, object], attributes: Sequence[str]) -> object:
    return next((state[attribute] for attribute in attributes if attribute in state), None)


def unpickled(stand_in: object) -> dict[str, np.ndarray]:
    """The arrays of a filter that was pickled as an object. A NoFilter has none."""
    nest = _first_present(attributes_of(stand_in), ("running_stats", "rs"))
    return {} if nest is None else arrays({SCOPE: [part.state for part in _leaves(nest)]})


def _leaves(nest: Any) -> Iterator[Any]:
    """In the order of ``tree.flatten``, which sorts the keys of a dict. A pickled nest may be endless."""
    pending = [nest]
    for _ in range(_MAX_PARTS):
        if not pending:
            return
        item = pending.pop()
        if isinstance(item, dict):
            item = [item[key] for key in sorted(item)]
        if isinstance(item, (list, tuple)):
            pending += item[:_MAX_PARTS][::-1]
        else:
            yield item
    raise ValueError("the filter has too many parts")
