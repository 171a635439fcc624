"""Which tensors act, in a graph that does not say. If more than one choice is left, the user is asked."""

from __future__ import annotations

import re
from typing import Callable, NamedTuple, Sequence

import numpy as np

from ... import spaces
from ...errors import abridged
from ..description import space_layers
from ..errors import UnusableNetwork
from ..recognisers.hints import Hints
from . import candidates, nodes
from .acting import ACTION, SCORES, Acting, State
from .candidates import Candidate, Survey
from .sources import Source

_MAX_LISTED = 12


class Ends(NamedTuple):
    acting: Acting
    assumptions: list[str]


def find(source: Source, hints: Hints) -> Ends:
    if source.acting is not None:
        if hints.names_tensors:
            raise UnusableNetwork("it records which tensors act; leave --obs-tensor, --action-tensor and --feed out")
        return Ends(source.acting, [])
    survey = Survey(source)
    given = {_tensor(source, name): value for name, value in hints.feeds.items()}
    states = [State(name, _tensor(source, value)) for name, value in given.items() if isinstance(value, str)]
    feeds = {name: value for name, value in given.items() if not isinstance(value, str)}
    observation = hints.obs_tensor and _tensor(source, hints.obs_tensor)
    assumptions = []

    action = _tensor(source, hints.action_tensor) if hints.action_tensor else _labelled(survey, "action", "head")
    if action is None:
        action = _only_action(survey, hints, observation).tensor
        assumptions.append(f"the action comes from {action} (--action-tensor)")
    value = _labelled(survey, "value", "v", "vf", "value_estimate")

    mask = None
    state, next_state = survey.label("state"), _labelled(survey, "next_state")
    if state and next_state and state not in given:
        states, mask = [*states, State(state, next_state)], survey.label("mask")
    taken = [*feeds, *(each.fed for each in states), *filter(None, [mask])]
    fetched = [action, *(each.fetched for each in states)]
    open_ = survey.unfed(fetched, [*taken, *filter(None, [observation])])
    if not observation:
        observation = _only_observation(survey, hints, action, open_)
        open_.remove(observation)
    for name in open_:
        default = candidates.default_feed(source.nodes[nodes.node_name(name)])
        if default is not None:
            feeds[name] = default
            assumptions.append(f"{name} is {default} when the policy acts (--feed)")
    if value and (survey.unfed([value], [*taken, *feeds, observation]) or survey.width(value) != 1):
        value = None

    chosen = survey.candidate(action)
    how = SCORES if _holds_scores(survey, chosen, hints.action_space) else ACTION
    if (
        how == ACTION
        and hints.action_space is None
        and chosen.kind == candidates.NUMBERS
        and survey.label("head") != action
    ):
        assumptions.append(f"{action} is the action itself, and not a score for each action (--env)")
    acting = Acting(observation, action, how, value, tuple(states), mask, feeds)
    if not states and any(re.search(r"ZeroState", name) for name in survey.behind(acting.fetched, acting.fed)):
        assumptions.append("the recurrent cell starts from zeros at every step (--feed STATE=NEXT_STATE)")
    return Ends(acting, assumptions)


def _tensor(source: Source, name: str) -> str:
    """What the user calls by its name in the graph, or by its key in a signature or a collection."""
    name = source.labels.get(name, name)
    if nodes.node_name(name) not in source.nodes or not re.fullmatch(r"[^^:]+(:\d+)?", name):
        import difflib

        alike = difflib.get_close_matches(name, source.nodes, n=3)
        raise UnusableNetwork(f"its graph has no tensor {name}" + (f"; it has {', '.join(alike)}" if alike else ""))
    return nodes.full_name(name)


def _labelled(survey: Survey, *labels: str) -> str | None:
    """The first of these that the network computes. A placeholder for the actions to learn from is called that too."""
    tensors = filter(None, map(survey.label, labels))
    return next((tensor for tensor in tensors if survey.is_computed(tensor)), None)


def _only_action(survey: Survey, hints: Hints, observation: str | None) -> Candidate:
    found = everything = survey.candidates()
    if not found:
        raise UnusableNetwork("no output of a network was found in its graph; name one with --action-tensor")
    if observation:
        found = [each for each in found if nodes.node_name(observation) in survey.behind([each.tensor], [])]
    if hints.action_space is not None:
        found = [each for each in found if _fits(each, hints.action_space)]
    found = _narrowed(found, lambda each: not each.is_critic)
    found = _narrowed(found, lambda each: not survey.is_copy(each.tensor))
    found = survey.distinct(found)
    if len(found) == 1:
        return found[0]
    listed = [
        f"{survey.described(each.tensor)} from {', '.join(map(survey.described, survey.inputs_of(each.tensor)))}"
        for each in found or everything
    ]
    problem = "its graph has several outputs that could be the action" if found else "none of its graph's outputs fits"
    raise UnusableNetwork(f"{problem}; name one with --action-tensor: {abridged(listed, _MAX_LISTED, '; ')}")


def _only_observation(survey: Survey, hints: Hints, action: str, unfed: Sequence[str]) -> str:
    found = _narrowed(list(unfed), lambda name: nodes.node_name(name) in survey.observations)
    found = _narrowed(found, lambda name: name in (survey.label("observation"), survey.label("obs")))
    shape = hints.obs_shape or (hints.observation_space and spaces.shape(hints.observation_space))
    if shape:
        found = _narrowed(found, lambda name: survey.width(name) == np.prod(shape))
    if len(found) == 1:
        return found[0]
    listed = abridged([survey.described(name) for name in found], _MAX_LISTED) or "no placeholder"
    raise UnusableNetwork(
        f"{action} is computed from {listed}; name the observation with --obs-tensor, and give any other "
        "with --feed NAME=VALUE, or with --feed NAME=TENSOR if it is a state that is fed back"
    )


def _narrowed(items: list, is_likely: Callable[..., bool]) -> list:
    return list(filter(is_likely, items)) or items


def _fits(candidate: Candidate, space: spaces.Space) -> bool:
    if isinstance(space, spaces.Box):
        return candidate.kind != candidates.CHOICE and candidate.width in (None, spaces.flat_size(space))
    size = int(np.prod(spaces.shape(space))) if candidate.kind == candidates.CHOICE else space_layers.width(space)
    return candidate.width in (None, size)


def _holds_scores(survey: Survey, candidate: Candidate, space: spaces.Space | None) -> bool:
    if candidate.kind == candidates.CHOICE or candidate.width == 1:
        return False
    if space is not None:
        return isinstance(space, spaces.Discrete)
    return candidate.kind == candidates.SCORES or (
        survey.label("head") == candidate.tensor and not survey.label("action")
    )
