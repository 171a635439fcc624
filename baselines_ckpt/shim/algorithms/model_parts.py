"""Where a model keeps its session and the tensors that a checkpoint's collections name."""

from __future__ import annotations

import inspect
import sys
from typing import NamedTuple

from ...compat import v1_mode
from ...live.baselines import binding_of
from ...live.tensorflow import v1
from ...protocols.baselines import ActorCritic, Env, Policy
from ...protocols.tensorflow import Session, Tensor

# What policies that are no PolicyWithValue call each tensor.
_USUAL_NAMES = {
    "observation": "X",
    "action": "a0",
    "head": "pi",
    "value": "vf",
    "state": "S",
    "mask": "M",
    "next_state": "snew",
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
    return ModelParts(policy.sess, tensors, env)


def of_actor_critic(model: ActorCritic) -> ModelParts:
    policy = model.act_model if hasattr(model, "act_model") else model.step_model
    binding = binding_of(policy)
    if binding is not None:
        return ModelParts(binding.session, dict(binding.tensors), binding.env)
    return _of_other_policy(policy, _session_of(model))


def _session_of(model: ActorCritic) -> Session:
    """Stock's ``save`` holds it: as a keyword on master, and in its closure on 0.1.5."""
    save = vars(model).get("save")
    if inspect.isfunction(save):
        known = inspect.getclosurevars(inspect.unwrap(save)).nonlocals
    else:
        known = getattr(save, "keywords", {})
    return known.get("sess") or default_session()


def _of_other_policy(policy: object, session: Session) -> ModelParts:
    """A policy of 0.1.5, or a class of the user's own, which need not have the usual attributes."""
    # 0.1.5's keep the sampled action and the next state in the closure of `step`.
    step = getattr(policy, "step", None)
    known = {**(inspect.getclosurevars(step).nonlocals if inspect.isfunction(step) else {}), **vars(policy)}
    tensors = {key: known[name] for key, name in _USUAL_NAMES.items() if hasattr(known.get(name), "op")}
    if "action" not in tensors and "pd" in known:
        with session.graph.as_default(), v1_mode():
            tensors["action"] = known["pd"].sample()
    return ModelParts(session, tensors)
