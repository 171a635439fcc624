"""How each of Baselines' algorithms puts layers together into a model."""

from __future__ import annotations

import re

from .... import spaces
from ....checkpoint import Checkpoint
from ... import roles
from ...description import heads, scopes, space_layers
from ...description.layers import ACTIVATIONS, Layers
from ..hints import Hints
from ..variables import MAX_LISTED, TensorFlowVariables
from . import ddpg_scopes
from .networks import CLIP, LayerReader

# A name that gives each algorithm away. The first that occurs in a save counts.
_ALGORITHMS = [
    (r"(^|/)ppo2_model/", "ppo2"),
    (r"(^|/)a2c_model/", "a2c"),
    (r"(^|/)acer_model/", "acer"),
    (r"(^|/)acktr_model/", "acktr"),
    (r"^pi/mean/w$", "acktr"),
    (r"(^|/)q_func/", "deepq"),
    (r"(^|/)main/pi/", "her"),
    (r"^actor/(dense|mlp_fc0)/", "ddpg"),
    (r"^adversary/", "gail"),
    (r"^pi/pi/", "trpo_mpi"),
    (r"^pi/(pol|logits)", "ppo1"),
]
# Neither acting nor judging a state uses these.
_UNUSED = r"(^|/)(ret_rms/\w+|eps|param_noise_scale|param_noise_threshold|global_step|stepsize)$"

DISCRETE = "the action space is Discrete"
OLD_ACKTR = (
    "you do what acktr of 2017 did outside its network: join each standardised observation to the one before it, "
    "and stretch actions from [-1, 1] to the bounds"
)


def likely_algorithm(weights: Checkpoint) -> str | None:
    for pattern, algorithm in _ALGORITHMS:
        if any(re.search(pattern, name) for name in weights):
            return algorithm
    return "ddpg" if ddpg_scopes.find(weights) else None


class Guess:
    """The network that Baselines would have built to get these variables.

    The guess covers the save only if no variable is left over and the layers met no obstacle.
    """

    def __init__(self, weights: Checkpoint, hints: Hints) -> None:
        algorithm = likely_algorithm(weights)
        subject = "it" if algorithm is None else f"it looks like a save of {algorithm}, but"
        otherwise = f"{subject} is not one of Baselines' networks"
        self.variables = TensorFlowVariables(roles.policy_part(weights), otherwise, _UNUSED)
        self.assumptions: list[str] = []
        self.layers = LayerReader(self.variables, hints.activation, self.assumptions)
        self.head: heads.Head | None = None
        self.shared: Layers = ()
        self.policy: Layers = ()
        self.value: Layers | None = None

        self._action_space = hints.action_space
        self._scopes: tuple[str, ...] = ()  # what the names of the model's variables start with
        # A variable that only one kind of model has, and what reads that model. The group is the model's scope.
        self._landmarks = {
            r"(.*?)q_func/.*": self._deepq,
            r"(.*?)actor/dense/kernel": self._ddpg,
            r"(.*)pol/final/kernel": self._ppo1,
            r"(.*)polfinal/(?:w|kernel)": self._ppo1,
            r"(|.*/)pi/mean/w": self._old_acktr,
            r"(.*)(?:vf|q)/w": self._actor_critic,
        }
        self._vec_normalize()
        self._read_model()

    def set_aside_users_variables(self) -> None:
        """Ignore what is left over outside the model, if it is no second model or statistic and can all be listed."""
        names = [name for name in self.variables.left_over if not name.startswith(self._scopes)]
        if self.head is None or not 0 < len(names) <= MAX_LISTED:
            return
        for name in names:
            is_landmark = any(re.fullmatch(landmark, name) for landmark in self._landmarks)
            if is_landmark or (roles.role(name) == roles.NORMALISATION and not name.startswith("adversary/")):
                return
        self.variables.take_if_present("", *names)
        self.assumptions.append(f"the policy does not use {', '.join(names)}")

    def _vec_normalize(self) -> None:
        saved = self.variables.saved
        found = [name[: -len("mean")] for name in saved if re.fullmatch(r"(.*/)?ob_rms/mean", name)]
        if len(found) == 1 and self.variables.take_if_present(found[0], "mean", "std", "count"):
            self.variables.keep("ob_rms", mean=saved[found[0] + "mean"], std=saved[found[0] + "std"])

    def _read_model(self) -> None:
        ddpg = ddpg_scopes.find(self.variables.saved)
        if ddpg is not None:
            self._ignore(*ddpg.others)
        if ddpg is not None and not ddpg.actor.endswith("actor/"):
            self._scopes = (ddpg.actor,)
            self._ddpg("", ddpg.actor)
            return
        for landmark, read in self._landmarks.items():
            for name in self.variables.saved:
                found = re.fullmatch(landmark, name)
                if found:
                    scope = found[1]
                    self._scopes = (scope,) if scope else ("pi/", "vf/", "q/", "q_func/", "actor/", "pol")
                    read(scope)
                    return

    def _ignore(self, *starts: str) -> None:
        self.variables.take_if_present("", *[name for name in self.variables.left_over if name.startswith(starts)])

    def _actor_critic(self, scope: str) -> None:
        standardisation = self.layers.running_moments(scope)
        policy_network = self.layers.network(scope + "pi/")
        value_network = self.layers.network(scope + "vf/")
        # Baselines leaves the actor out if the network already has one output for each action.
        actor = self.layers.dense(scope + "pi/")
        critic = self.layers.dense(scope + "vf/") or self.layers.dense(scope + "q/")
        if value_network:
            self.shared = standardisation
            self.policy = policy_network + actor
            self.value = value_network + critic
        else:
            self.shared = standardisation + policy_network
            self.policy = actor
            self.value = critic
        self.head = self._distribution(scope + "pi/")

    def _ppo1(self, scope: str) -> None:
        # Until 2018 its branches had no scopes of their own: polfc1, vffc1 and so on.
        has_scopes = scope + "pol/final/kernel" in self.variables.saved
        policy, value = (scope + "pol/", scope + "vf/") if has_scopes else (scope + "pol", scope + "vf")
        self.layers.name = "mlp"
        self.shared = self.layers.running_moments(scope + "obfilter/")
        self.policy = self._ppo1_branch(policy)
        self.value = self._ppo1_branch(value)
        self.head = self._distribution(policy if has_scopes else scope)

    def _old_acktr(self, scope: str) -> None:
        self._ignore(scope + "vf/")  # it also takes the time and the action's distribution, and is not exported
        self.layers.name = "mlp"
        hidden = self.variables.present(scopes.counted(scope + "pi/h", start=1))
        self.policy = self.layers.hidden_layers(scope + "pi/", hidden, default="tanh")
        self.policy += self.layers.dense(scope + "pi/mean/")
        self.head = self._distribution(scope + "pi/")
        self.assumptions.append(OLD_ACKTR)

    def _ppo1_branch(self, scope: str) -> Layers:
        hidden = self.variables.present(scopes.counted(scope + "fc", start=1))
        return self.layers.hidden_layers(scope, hidden, default="tanh") + self.layers.dense(scope + "final/")

    def _distribution(self, scope: str) -> heads.Head:
        if self.variables.take_if_present(scope, "logstd"):
            return heads.Gaussian(scope + "logstd")
        if isinstance(self._action_space, spaces.Box):
            return heads.GaussianMean()
        if self._action_space is None:
            self.assumptions.append(DISCRETE)
        return space_layers.head_for_choices(self._action_space)

    def _deepq(self, scope: str) -> None:
        scope += "q_func/"
        self.shared = self.layers.network(scope)
        if self.variables.has_layer(scope + "fully_connected/"):  # deepq.models.mlp, from before August 2018
            self.layers.name = self.layers.name or "mlp"
            self.policy = self.layers.stack(scope, "fully_connected", default="relu")
        else:
            self.policy = self.layers.stack(scope + "action_value/", "fully_connected", default=None)
            self.value = self.layers.stack(scope + "state_value/", "fully_connected", default=None) or None
        self.head = heads.Dueling() if self.value else heads.QValues()

    def _ddpg(self, scope: str, actor: str | None = None) -> None:
        actor = actor or scope + "actor/"
        self._ignore(scope + "critic/")  # it judges actions, not states, and is not exported
        for beside in (re.sub(r"[^/]*/$", "", actor), scope):
            self.shared = self.shared or self.layers.running_moments(beside + "obs_rms/")
        if not self.shared:
            self.shared = (CLIP,)
            self.assumptions.append("observations are clipped to [-5, 5]")
        self.policy = self.layers.network(actor)
        # Before September 2018 the actor had no network, and this stack also held its hidden layers.
        self.policy += self.layers.stack(actor, "dense", default="relu")
        self.policy += (ACTIVATIONS["tanh"],)
        self.layers.name = self.layers.name or "mlp"
        self.head = heads.Deterministic()
