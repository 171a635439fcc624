"""The tensors of a training graph that could be a policy's output: where a last layer leads, short of a loss."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from . import draws, nodes
from .survey import Survey

# What a candidate holds.
CHOICE = "choice"  # whole numbers
DRAWN = "drawn"  # a mean with noise
BOUNDED = "bounded"  # what a tanh or a sigmoid gives
SCORES = "scores"  # a number for each action
NUMBERS = "numbers"  # anything else

_CHOOSING = ("ArgMax", "Multinomial")
_SQUASHING = ("Tanh", "Sigmoid")
_ARITHMETIC = (*nodes.ADDITIONS, "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "ClipByValue")
_FINISHING = (*nodes.RESHAPES, *_SQUASHING, "BiasAdd", "Softmax", "Relu", "Softplus", "Transpose")


class Candidate(NamedTuple):
    tensor: str
    kind: str
    width: int | None

    @property
    def is_critic(self) -> bool:
        return self.kind == NUMBERS and self.width == 1


def find(survey: Survey) -> list[Candidate]:
    if survey.source.signature_outputs:
        return [describe(survey, tensor) for tensor in survey.source.signature_outputs]
    last_layers = {name for name in survey.layers if name not in survey.hidden or _feeds_critic(survey, name)}
    tail = survey.after(last_layers) - survey.of_loss
    deciding = {name for name in tail if survey.graph[name].op in _CHOOSING or _adds_noise(survey, name)}
    outputs = (last_layers | (deciding - survey.hidden)) & tail
    while True:
        following = {reader for name in outputs for reader in survey.readers[name]} & tail - outputs
        further = {name for name in following if _finishes(survey, name, outputs)}
        if not further:
            break
        outputs |= further
    outputs -= set(nodes.named(survey.graph, "Mean"))
    furthest = [name for name in survey.graph if name in outputs and outputs.isdisjoint(survey.readers[name])]
    return [describe(survey, name) for name in furthest]


def _finishes(survey: Survey, name: str, outputs: set[str]) -> bool:
    """Whether a node only gives the last touch to these outputs."""
    graph, op, operands = survey.graph, survey.graph[name].op, survey.observed_operands(name)
    if not operands or not outputs.issuperset(operands):
        return False
    before = nodes.origin(graph, operands[0]).op
    if before in (*_CHOOSING, "Softmax"):  # whatever else is done to these is done for a loss
        return op in nodes.RESHAPES and op != "Cast"
    if op == "Mean":  # Dueling heads subtract a mean, and add two outputs.
        return "Sub" in survey.reading_ops(name)
    if len(operands) > 1:
        near = [other for each in [name, *operands, *survey.readers[name]] for other in survey.observed_operands(each)]
        return op in (*nodes.ADDITIONS, "Sub") and any(graph[each].op == "Mean" for each in near)
    goes_to_loss = before not in nodes.LAYERS and bool(survey.reading_ops(name) & {"Log", "Square", "Pow"})
    return op in _FINISHING or (op in _ARITHMETIC and not goes_to_loss)


def _feeds_critic(survey: Survey, layer: str) -> bool:
    """Whether a layer's squashed output meets the observation again, within a layer, and ends as one number."""
    near = survey.short_of_layers([layer])
    if not any(survey.graph[name].op in _SQUASHING for name in near):
        return False
    next_layers = {reader for name in near for reader in survey.readers[name]} & survey.layers
    within_a_layer, later = (near - {layer}) | survey.short_of_layers(next_layers), survey.after([layer])
    meets = any(not later.issuperset(survey.observed_operands(name)) for name in within_a_layer & survey.hidden)
    return meets and all(survey.width(name + ":0") == 1 for name in later & survey.layers - survey.hidden)


def _adds_noise(survey: Survey, name: str) -> bool:
    means = set(survey.observed_operands(name)) - survey.noise
    return survey.graph[name].op in nodes.ADDITIONS and name in survey.noise and bool(means)


def describe(survey: Survey, tensor: str) -> Candidate:
    tensor, behind = nodes.full_name(tensor), set(survey.behind([tensor]))
    before_layers = survey.behind(each for name in behind & survey.layers for each in survey.observed_operands(name))
    tail = behind.intersection(survey.observed).difference(before_layers)
    ops = {survey.graph[name].op for name in tail}
    if ops.intersection(_CHOOSING) or any(draws.coin(survey.graph, survey.graph[name]) for name in tail):
        kind = CHOICE
    elif nodes.origin(survey.source.nodes, tensor).op in ("Softmax", "LogSoftmax") or _is_scored(survey, tensor):
        kind = SCORES
    elif any(_adds_noise(survey, name) for name in tail):
        kind = DRAWN
    else:
        kind = BOUNDED if ops.intersection(_SQUASHING) else NUMBERS
    width = survey.width(tensor)
    return Candidate(tensor, NUMBERS if kind == SCORES and width == 1 else kind, width)


def _is_scored(survey: Survey, tensor: str) -> bool:
    """Whether the graph takes the best of its numbers, or picks one by an action, as a Q-learner's loss does."""
    name = nodes.node_name(tensor)
    products = [each for each in survey.readers.get(name, []) if survey.graph[each].op == "Mul"]
    if any(each in survey.of_loss and "Sum" in survey.reading_ops(each) for each in products):
        return True
    return any(op in ("Max", "Softmax", "GatherNd", *_CHOOSING) or "Entropy" in op for op in survey.reading_ops(name))


def distinct(survey: Survey, found: Sequence[Candidate]) -> list[Candidate]:
    """Without those that a choice or a draw is made from, and those that choose again from the same scores."""
    layers = {each: survey.layers_behind(each.tensor) for each in found}
    deciding = [each for each in found if each.kind in (CHOICE, DRAWN)]
    deciding.sort(key=lambda each: nodes.node_name(each.tensor) not in survey.random)  # a draw tells the distribution

    def is_repeated(each: Candidate) -> bool:
        if each not in deciding:
            return any(layers[each] <= layers[other] for other in deciding)
        earlier = deciding[: deciding.index(each)] if each.kind == CHOICE else []
        return any(layers[other] == layers[each] and other.width == each.width for other in earlier)

    return [each for each in found if not is_repeated(each)]
