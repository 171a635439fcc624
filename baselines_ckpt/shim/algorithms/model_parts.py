"""Where a model keeps its session and the tensors that a checkpoint's collections name."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from ...compat import v1_mode
from ...live.baselines import binding_of
from ...live.tensorflow import v1
from ...protocols.baselines import ActorCritic, Env, Policy
from ...protocols.tensorflow import Session, Tensor
from ..patching import closure_of

# What policies that are no PolicyWithValue call each tensor.
_USUAL_NAMES = {
    "observation": ("X",),
    "action": ("a0", "a"),
    "head": ("pi",),
    "value": ("vf", "q"),
    "state": ("S",),
    "mask": ("M",),
    "next_state": ("snew",),
}


class ModelParts(NamedTuple):
    session: Session
    tensors: dict[str, Tensor]
    env: Env | None = None


def default_session() -> Session:
    """If there is none, master makes one. 0.1.5 has no function for that."""
    session: Session = v1().get_default_session() or sys.modules["baselines.common.tf_util"].get_session()
    return session


def of_policy(policy: Policy, env: Env | None) -> ModelParts:
    tensors = {"observation": policy.X, "action": policy.action, "head": policy.pi, "value": policy.vf}
    if hasattr(policy, "S") and hasattr(policy, "M"):
        tensors.update(state=policy.S, mask=policy.M, next_state=policy.state)
    session: Any = policy.sess or v1().get_default_session()  # until October 2018 it kept none that it was not given
    return ModelParts(session, tensors, env)


def of_actor_critic(model: ActorCritic) -> ModelParts:
    policy = model.act_model if hasattr(model, "act_model") else model.step_model
    binding = binding_of(policy)
    if binding is not None:
        return ModelParts(binding.session, dict(binding.tensors), binding.env)
    return _of_other_policy(policy, _session_of(model))


def _session_of(model: ActorCritic) -> Session:
    """Stock's ``save`` and ``train`` hold it, and it need not be the default one."""
    known = {**closure_of(vars(model).get("train")), **closure_of(vars(model).get("save"))}
    return known.get("sess") or default_session()


def _of_other_policy(policy: object, session: Session) -> ModelParts:
    """A policy of before August 2018, or a class of the user's own, which need not have the usual attributes."""
    # Those keep the sampled action and the next state in the closure of `step`.
    known = {**closure_of(getattr(policy, "step", None)), **vars(policy)}
    tensors = {}
    for key, names in _USUAL_NAMES.items():
        found = [known[name] for name in names if hasattr(known.get(name), "op")]
        if found:
            tensors[key] = found[0]
    if "head" in tensors and tensors["head"].op.type == "Softmax":  # acer's
        tensors["head"] = tensors["head"].op.inputs[0]
    if "action" not in tensors and "pd" in known:
        with session.graph.as_default(), v1_mode():
            tensors["action"] = known["pd"].sample()
    return ModelParts(session, tensors)
