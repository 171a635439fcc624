"""Where each kind of model keeps its session and the tensors that a checkpoint's collections name."""

from __future__ import annotations

import inspect
import sys
from typing import Any, Callable, NamedTuple

from ..compat import v1_mode
from ..live.baselines import binding_of
from ..live.tensorflow import v1


class View(NamedTuple):
    session: Any
    tensors: dict[str, Any]
    env: Any = None


def default_session() -> Any:
    return sys.modules["baselines.common.tf_util"].get_session()


def policy(pi: Any) -> View:
    tensors = {"observation": pi.X, "action": pi.action, "head": pi.pi, "value": pi.vf}
    if hasattr(pi, "S") and hasattr(pi, "M"):
        tensors.update(state=pi.S, mask=pi.M, next_state=pi.state)
    return View(pi.sess, tensors)


def actor_critic(model: Any) -> View:
    pi = getattr(model, "act_model", None) or model.step_model
    binding = binding_of(pi)
    if binding is None:  # a policy class of the user's own, which need not have the usual attributes
        return _any_policy(pi, model.save.keywords["sess"])
    return View(binding.session, dict(binding.tensors), binding.env)


def pypi_actor_critic(model: Any) -> View:
    pi = getattr(model, "act_model", None) or model.step_model
    return _any_policy(pi, inspect.getclosurevars(inspect.unwrap(model.save)).nonlocals["sess"])


def _any_policy(pi: Any, session: Any) -> View:
    # 0.1.5's policies keep the sampled action and the next state in the closure of `step`.
    known = {**(inspect.getclosurevars(pi.step).nonlocals if inspect.isfunction(pi.step) else {}), **vars(pi)}
    names = {"observation": "X", "action": "a0", "head": "pi", "value": "vf"}
    names.update(state="S", mask="M", next_state="snew")
    tensors = {key: known[name] for key, name in names.items() if hasattr(known.get(name), "op")}
    if "action" not in tensors and hasattr(pi, "pd"):
        with session.graph.as_default(), v1_mode():
            tensors["action"] = pi.pd.sample()
    return View(session, tensors)


def build_act(original: Callable[..., Any], make_obs_ph: Any, q_func: Any, *args: Any, **kwargs: Any) -> Any:
    """Note on deepq's ``act`` the input and the Q values, which it would hide in closures."""
    tensors: dict[str, Any] = {}

    def noting_input(name: str) -> Any:
        observation = make_obs_ph(name)
        tensors.setdefault("observation", getattr(observation, "_placeholder", observation.get()))
        return observation

    def noting_output(*args: Any, **kwargs: Any) -> Any:
        q_values = q_func(*args, **kwargs)
        tensors.setdefault("head", q_values)  # later calls build noisy copies
        return q_values

    act = original(noting_input, noting_output, *args, **kwargs)
    act.tensors = tensors
    return act


def deepq(wrapper: Any) -> View:
    tensors = dict(getattr(wrapper._act, "tensors", {}))
    if tensors:
        with tensors["head"].graph.as_default():
            tensors["action"] = v1().argmax(tensors["head"], axis=1, name="greedy_action")
    return View(default_session(), tensors)


def ddpg(agent: Any) -> View:
    action, value = agent.actor_tf, agent.critic_with_actor_tf
    return View(agent.sess, {"observation": agent.obs0, "action": action, "head": action, "value": value})


def her(agent: Any) -> View:
    net = agent.main
    return View(agent.sess, {"observation": net.o_tf, "goal": net.g_tf, "action": net.pi_tf, "value": net.Q_pi_tf})
