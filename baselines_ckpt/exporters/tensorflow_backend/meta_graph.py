"""The ``.meta`` of a converted checkpoint: its variables, a Saver, and the policy computed from those variables.

The collections mean what they do in the ``.meta`` of a live model, so one script plays both.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

import numpy as np

from ...checkpoint import Checkpoint
from ...formats.tf_checkpoint.meta_file import variables_graph
from ...network.description.layers import PerPart, Projection
from ...network.policy.assembly import assemble
from ...network.policy.operations import Policy
from ...network.tracing.meta_graph import REBUILT
from .binding import Binding, Unbound
from .graph import PolicyGraph, placeholders, tensorflow

if TYPE_CHECKING:
    from tensorflow import Tensor


def serialise(policy: Policy, weights: Checkpoint, recognise: Callable[[Checkpoint], Policy]) -> bytes:
    """``policy`` is what ``recognise`` made of ``weights``. Raises ``binding.Unbound``."""
    if any(isinstance(layer, PerPart) for layer in policy.network.shared + policy.network.policy):
        raise Unbound("its observation is a dict with images or choices, which no one tensor holds")
    tf = tensorflow("writing a TensorFlow checkpoint")
    with tf.Graph().as_default():
        saver = tf.train.import_meta_graph(tf.MetaGraphDef.FromString(variables_graph(weights)))
        variables = {name: variable.value() for name, variable in zip(weights, tf.global_variables())}
        inputs = _inputs(policy)
        with np.errstate(all="ignore"), tf.name_scope("weights"):  # a save converts whatever its values are
            bound = assemble(policy.network, policy.arrays, Binding(policy, weights, variables, recognise).stand_in)

        for collection, tensor in _collections(bound, inputs).items():
            tf.add_to_collection(collection, tensor)
        tf.add_to_collection(REBUILT, "This network was rebuilt from a file of weights.")
        for assumption in policy.assumptions:
            tf.add_to_collection(REBUILT, f"It assumes that {assumption}".encode(errors="backslashreplace"))
        # Without default attributes, older versions of TensorFlow can import it too.
        meta = saver.export_meta_graph(strip_default_attrs=True)
    content: bytes = meta.SerializeToString()
    return content


def _inputs(policy: Policy) -> dict[str, Tensor]:
    tf = tensorflow()
    is_her = any(isinstance(layer, Projection) for layer in policy.network.shared + policy.network.policy)
    inputs = placeholders([port for port in policy.inputs if port.name != "achieved_goal" or not is_her])
    if len(inputs) < len(policy.inputs):
        # It has no collection, because her's own graph never sees it. So it need not be fed.
        zeros = tf.zeros_like(inputs["desired_goal"])
        inputs["achieved_goal"] = tf.placeholder_with_default(zeros, zeros.shape, "achieved_goal")
    return inputs


def _collections(policy: Policy, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    graph = PolicyGraph()
    outputs = graph.outputs(policy, inputs)
    observation, scores = graph.marked["observation"], graph.marked["scores"]
    if "observation" in inputs and "desired_goal" in inputs:
        tensors = {"observation": inputs["observation"], "goal": inputs["desired_goal"], "action": outputs["action"]}
    elif not policy.head.gives:
        tensors = {"observation": observation, "action": scores, "head": scores}
    else:
        head = outputs[policy.head.gives[0]]
        tensors = {"observation": observation, "action": _sampled(policy, graph, outputs), "head": head}

    if "value" in outputs:
        tensors["value"] = outputs.get("q", outputs["value"])
    if policy.state_size:
        tensors.update(state=inputs["state"], mask=inputs["mask"], next_state=outputs["next_state"])
    return tensors


def _sampled(policy: Policy, graph: PolicyGraph, outputs: dict[str, Tensor]) -> Tensor:
    """A policy that has no distribution, such as deepq's, gives its one action."""
    tf = tensorflow()

    def noise(kind: str, like: Tensor) -> Tensor:
        if kind == "normal":
            return tf.random.normal(tf.shape(like))
        uniform = tf.random.uniform(tf.shape(like))
        return -tf.log(-tf.log(uniform)) if kind == "gumbel" else tf.log(uniform / (1 - uniform))

    with tf.name_scope("sampled_action"):
        action = policy.head.draw(graph, outputs, noise)
        return outputs["action"] if action is None else graph.run(policy.to_action, action)
