"""From a save that has a graph to its GraphPolicy. Nothing is believed about the graph until it has been run."""

from __future__ import annotations

import dataclasses

import numpy as np

from ... import spaces
from ...checkpoint import Checkpoint
from ...errors import abridged
from ...network.description import heads, records, space_layers
from ...network.description.heads import Port
from ...network.description.schema import Network, Observation, UntracedNetwork
from ...network.errors import UnusableNetwork
from ...network.graphs import choice, draws, ends, freezing, guard, nodes, sources
from ...network.graphs.acting import SCORES, Acting
from ...network.graphs.nodes import Nodes
from ...network.graphs.policy import GraphPolicy, Samples
from ...network.policy.assembly import assemble
from ...network.policy.operations import Arithmetic, Clip
from ...network.recognisers.baselines.observations import NOT_NORMALISED
from ...network.recognisers.hints import Hints
from ...network.recognisers.hyperparameters import recorded_hyperparameters
from ...network.recognisers.recognition import completed
from ...network.recognisers.results import Recognition
from . import layouts, samples
from .wrapping import SCOPE, Wrapper

_LOWEST, _HIGHEST = 0.0, 0.999  # outcomes of a draw


def read(weights: Checkpoint, hints: Hints) -> GraphPolicy:
    """Raises UnusableNetwork."""
    if not sources.has_graph(weights):
        raise UnusableNetwork("it has no TensorFlow graph; leave --obs-tensor, --action-tensor and --feed out")
    if hints.activation is not None:
        raise UnusableNetwork("its graph tells its activations; leave --activation out")
    failures = guard.failures()
    try:
        policy = _read(weights, hints)
    except failures as error:
        reason = str(getattr(error, "message", error)).strip().partition("\n")[0][:300]
        raise UnusableNetwork(f"its graph does not run ({type(error).__name__}: {reason})") from error
    _check_spaces(policy, hints.observation_space, hints.action_space)
    return policy


def _check_spaces(policy: GraphPolicy, observations: spaces.Space | None, actions: spaces.Space | None) -> None:
    remedy = "name the env that it was trained in"
    if observations is not None:
        # An id names the env without the wrappers that resize and stack its frames.
        both_are_images = len(policy.obs_shape) == len(spaces.shape(observations)) == 3
        if policy.obs_shape != spaces.shape(observations) and not both_are_images:
            raise UnusableNetwork(
                f"it takes observations of shape {list(policy.obs_shape)}, but the env's are {observations}; {remedy}"
            )
    if actions is not None:
        action = policy.outputs[0]
        fits = np.prod(action.shape) == np.prod(spaces.shape(actions)) and policy.width in (
            0,
            space_layers.width(actions),
        )
        if not fits or (action.dtype == "float32") != isinstance(actions, spaces.Box):
            given = ", ".join(f"{port.name} ({port.dtype} {list(port.shape)})" for port in policy.outputs)
            raise UnusableNetwork(f"it gives {given}, but the env's actions are {actions}; {remedy}")


def _read(weights: Checkpoint, hints: Hints) -> GraphPolicy:
    source = sources.read(weights, prefer_meta=hints.names_tensors)
    acting, assumptions = ends.find(source, hints)
    observation_space = hints.observation_space or acting.observation_space
    action_space = hints.action_space or acting.action_space
    graph, acting = freezing.cut(source, acting)

    placeholder = graph[nodes.node_name(acting.observation)]
    expected = hints.obs_shape or (None if observation_space is None else spaces.shape(observation_space))
    dtype = nodes.stated_dtype(placeholder)
    observed = layouts.of_observation(
        placeholder.name, acting.fed_shape or nodes.stated_shape(placeholder), dtype, expected
    )
    if hints.obs_shape not in (None, observed.shape):
        raise UnusableNetwork(f"its graph takes observations of {list(observed.shape)}; leave --obs-shape out")
    by_rows, constants = _other_feeds(graph, acting, observed.batch)
    graph = freezing.frozen(graph, source, constants, acting.fetched)
    graph = nodes.behind(draws.without_exploration(graph), acting.fetched)
    _check_inputs(graph, acting)

    # The normalisation is that of a recognised network which has no layers.
    recorded = records.recorded(weights.metadata)
    is_image = len(observed.shape) == 3 and "uint8" in (dtype.name, getattr(acting.observation_space, "dtype", None))
    observation = Observation(observed.shape, "uint8" if is_image else "int64" if dtype.kind in "iu" else "float32")
    statistics = {
        name: weights[name] for name in ("ob_rms/mean", "ob_rms/std") if name in weights and name not in graph
    }
    bare = Network(
        observation,
        heads.QValues(),
        vec_normalize=acting.vec_normalize or recorded.vec_normalize,
        action_bounds=recorded.action_bounds,
    )
    outside = completed(Recognition(bare, statistics), hints)
    assumptions += outside.assumptions
    if source.acting is None and "network" not in weights.metadata and outside.network.vec_normalize is None:
        assumptions.append(NOT_NORMALISED)

    ports = [Port("obs", observation.dtype, observation.shape)]
    if acting.states:
        ports += [
            Port("state", "float32", (sum(by_rows[state.fed].size for state in acting.states),)),
            Port("mask", "float32", ()),
        ]
    rows = -(-samples.ROWS // observed.batch) * observed.batch
    inputs = samples.inputs(ports, rows, observation_space, outside.arrays)
    wrapper = Wrapper(
        graph=graph,
        library=source.graph_def,
        acting=acting,
        layouts={acting.observation: observed.layout, **by_rows},
        batch=observed.batch,
        inputs=ports,
        normalise=assemble(outside.network, outside.arrays).shared,
        stretch=_stretch(acting),
    )
    wrapper = _deterministic(wrapper, inputs)

    exact, outputs = wrapper.build(wrapper.batch)
    checks = Samples(inputs, samples.in_batches(samples.in_tensorflow(exact, outputs), inputs, wrapper.batch))
    for_one_row = wrapper.build(1)[0] if wrapper.batch > 1 else exact
    if wrapper.batch > 1 and samples.differing(samples.in_tensorflow(for_one_row, outputs), checks, [1]):
        raise UnusableNetwork(
            f"its graph mixes the {wrapper.batch} rows of a batch, as batch normalisation does in training or as a "
            "sequence does; turn training off with --feed, or name the tensors that act with --action-tensor"
        )
    found = wrapper.choice
    is_continuous = outputs[0].dtype == "float32"
    fits = observation_space is not None and spaces.shape(observation_space) == observation.shape
    return GraphPolicy(
        for_batches=_freed(wrapper, checks),
        for_one_row=for_one_row.SerializeToString(),
        samples=checks,
        inputs=ports,
        outputs=outputs,
        head=found.head if found else heads.Deterministic() if is_continuous else heads.Head(),
        width=outputs[1].shape[0] if found else outputs[0].shape[0] if is_continuous else 0,
        to_action=[*(found.to_action if found else ()), *wrapper.stretch],
        trainable=tuple(
            f"{SCOPE}/{name}" for name in wrapper.graph if name in source.trainable and name in source.weights
        ),
        network=UntracedNetwork(
            observation,
            outside.network.vec_normalize,
            outside.network.action_bounds or space_layers.bounds_of(action_space),
        ),
        arrays=outside.arrays,
        assumptions=tuple(assumptions),
        algorithm=weights.algorithm,
        observation_space=hints.observation_space or (observation_space if fits else None),
        action_space=action_space,
        hyperparameters=recorded_hyperparameters(weights),
    )


def _other_feeds(graph: Nodes, acting: Acting, batch: int) -> tuple[dict[str, layouts.Layout], dict[str, np.ndarray]]:
    """The layouts of the feeds that have a row for each observation, and the values of the rest."""
    by_rows, constants = {}, {}
    initial = {state.fed: state.initial for state in acting.states}
    for tensor in acting.fed[1:]:
        node = graph[nodes.node_name(tensor)]
        shape, dtype = nodes.stated_shape(node), nodes.stated_dtype(node)
        if tensor in acting.feeds:
            value = np.asarray(acting.feeds[tensor], dtype)
            has_rows = shape and (None in shape or shape[0] == batch) and np.unique(value).size == 1
            if not has_rows:
                is_open = shape is None or None in shape
                constants[tensor] = value if is_open else np.full([length or 0 for length in shape or ()], value)
                continue
            shape = list(value.shape) if value.ndim == len(shape or ()) and value.shape[0] == batch else shape
        elif initial.get(tensor) is not None:
            shape = list(np.asarray(initial[tensor]).shape)
        by_rows[tensor] = layouts.of_other(tensor, shape, dtype, batch)
    return by_rows, constants


def _check_inputs(graph: Nodes, acting: Acting) -> None:
    unfed = [node for name, node in graph.items() if node.op == "Placeholder" and name + ":0" not in acting.fed]
    if unfed:
        listed = abridged([f"{node.name} {nodes.stated_shape(node) or []}".replace("None", "?") for node in unfed], 8)
        raise UnusableNetwork(
            f"{acting.action} also needs {listed}; give each with --feed NAME=VALUE, "
            "or with --feed NAME=TENSOR if it is a state that is fed back"
        )
    if nodes.node_name(acting.observation) not in nodes.behind(graph, [acting.action]):
        raise UnusableNetwork(f"{acting.action} is not computed from {acting.observation}")


def _stretch(acting: Acting) -> list[Arithmetic | Clip]:
    bounds = acting.stretch_to
    if bounds is None:
        return []
    scale = Arithmetic("multiply", "action_scale", bounds.radius.astype(np.float32))
    return [Clip(-1.0, 1.0), scale, Arithmetic("add", "action_centre", bounds.centre.astype(np.float32))]


def _deterministic(wrapper: Wrapper, inputs: dict[str, np.ndarray]) -> Wrapper:
    """Without its draws, and with its distribution if that gives the same action."""
    graph, acting = wrapper.graph, wrapper.acting
    found = choice.find(graph, wrapper.library, acting)

    def drawing(outcome: float, chosen: choice.Choice | None) -> Wrapper:
        result = dataclasses.replace(wrapper, choice=chosen)
        calm = freezing.settled(draws.likeliest(graph, outcome), wrapper.library, result.fetched)
        return _measured(dataclasses.replace(result, graph=calm), inputs)

    def results(each: Wrapper) -> dict[str, np.ndarray]:
        return samples.in_batches(samples.in_tensorflow(*each.build(each.batch)), inputs, each.batch)

    plain = drawing(_HIGHEST, found if acting.how == SCORES else None)
    expected, unexplained = results(plain), draws.unexplained(graph)
    if unexplained:
        # A choice may be the same by chance, so its scores are compared.
        low, high = results(drawing(_LOWEST, found)), results(drawing(_HIGHEST, found))
        if not all(samples.alike(low[name], high[name]) for name in low):
            raise draws.refusal(graph, unexplained)
    if found is None or acting.how == SCORES:
        return plain
    try:
        described = drawing(_HIGHEST, found)
        action = results(described)["action"]
    except guard.failures(UnusableNetwork):
        return plain
    return described if samples.alike(action.ravel(), expected["action"].ravel()) else plain


def _measured(wrapper: Wrapper, inputs: dict[str, np.ndarray]) -> Wrapper:
    """With the size of a row of each tensor, which the graph's shapes may leave open."""
    first = {name: array[: wrapper.batch] for name, array in inputs.items()}
    (raw,) = samples.in_tensorflow(*wrapper.build(wrapper.batch))([first])
    sizes = {name: np.size(array) // wrapper.batch for name, array in zip(wrapper.fetched, raw.values())}
    found, acting = wrapper.choice, wrapper.acting
    for name in found.scores if found else [acting.action]:
        if not sizes[name]:
            raise UnusableNetwork(
                f"{name} has no row for each of {wrapper.batch} observations; name another with --action-tensor"
            )
    if found and isinstance(found.head, heads.MultiCategorical):
        found = found._replace(head=heads.MultiCategorical(tuple(sizes[name] for name in found.scores)))
    if acting.value and sizes[acting.value] != 1:  # such as acer's, which has one for each action
        acting = dataclasses.replace(acting, value=None)
    return dataclasses.replace(wrapper, acting=acting, choice=found, sizes=sizes)


def _freed(wrapper: Wrapper, checks: Samples) -> bytes | None:
    try:
        graph, outputs = wrapper.build(None)
        return None if samples.differing(samples.in_tensorflow(graph, outputs), checks) else graph.SerializeToString()
    except guard.failures():
        return None
