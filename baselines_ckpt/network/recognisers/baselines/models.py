"""How each of Baselines' algorithms puts layers together into a model."""

from __future__ import annotations

import re

from .... import spaces
from ....checkpoint import Checkpoint
from ... import heads, roles
from ...hints import Hints
from ...layers import ACTIVATIONS, Layer
from .networks import CLIP, LayerReader
from .variables import Variables, counted

# A variable that only one kind of model has. The group is the model's scope.
_LANDMARKS = {
    "deepq": r"(.*?)q_func/.*",
    "ddpg": r"(.*?)actor/dense/kernel",
    "ppo1": r"(.*)pol/final/kernel",
    "old ppo1": r"(.*)polfinal/(?:w|kernel)",
    "old acktr": r"(|.*/)pi/mean/w",
    "actor-critic": r"(.*)(?:vf|q)/w",
}
MAX_LISTED = 20  # names in one message

DISCRETE = "the action space is Discrete"
OLD_ACKTR = (
    "you do what acktr of 2017 did outside its network: join each standardised observation to the one before it, "
    "and stretch actions from [-1, 1] to the bounds"
)


class Guess:
    """The network that Baselines would have built to get these variables.

    The guess covers the save only if no variable is left over and the layers met no obstacle.
    """

    def __init__(self, weights: Checkpoint, hints: Hints) -> None:
        self.variables = Variables(roles.policy_part(weights))
        self.layers = LayerReader(self.variables, hints.activation)
        self.head: heads.Head | None = None
        self.shared: list[Layer] = []
        self.policy: list[Layer] = []
        self.value: list[Layer] | None = None

        self._hints = hints
        self._scopes: tuple[str, ...] = ()  # what the names of the model's variables start with

        self._vec_normalize()
        self._read_model()

    def set_aside_users_variables(self) -> None:
        """Ignore what is left over outside the model, if it is no second model or statistic and can all be listed."""
        names = [name for name in self.variables.left_over if not name.startswith(self._scopes)]
        if self.head is None or not 0 < len(names) <= MAX_LISTED:
            return
        for name in names:
            is_landmark = any(re.fullmatch(landmark, name) for landmark in _LANDMARKS.values())
            if is_landmark or (roles.role(name) == roles.NORMALISATION and not name.startswith("adversary/")):
                return
        self.variables.take("", *names)
        self.variables.assume(f"the policy does not use {', '.join(names)}")

    def _vec_normalize(self) -> None:
        arrays = self.variables.arrays
        scopes = [name[: -len("mean")] for name in arrays if re.fullmatch(r"(.*/)?ob_rms/mean", name)]
        if len(scopes) == 1 and self.variables.take(scopes[0], "mean", "std", "count"):
            unscoped = {"ob_rms/" + name: arrays[scopes[0] + name] for name in ("mean", "std")}
            self.variables.arrays = arrays.replace({**arrays, **unscoped})

    def _read_model(self) -> None:
        readers = {
            "deepq": self._deepq,
            "ddpg": self._ddpg,
            "ppo1": self._ppo1,
            "old ppo1": self._old_ppo1,
            "old acktr": self._old_acktr,
            "actor-critic": self._actor_critic,
        }
        for kind, landmark in _LANDMARKS.items():
            for name in self.variables.arrays:
                found = re.fullmatch(landmark, name)
                if found:
                    scope = found[1]
                    self._scopes = (scope,) if scope else ("pi/", "vf/", "q/", "q_func/", "actor/", "pol")
                    readers[kind](scope)
                    return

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
        self.layers.name = "mlp"
        self.shared = self.layers.running_moments(scope + "obfilter/")
        self.policy = self._ppo1_branch(scope + "pol/")
        self.value = self._ppo1_branch(scope + "vf/")
        self.head = self._distribution(scope + "pol/")

    def _old_ppo1(self, scope: str) -> None:
        """Until 2018 its branches had no scopes of their own: polfc1, vffc1 and so on."""
        self.layers.name = "mlp"
        self.shared = self.layers.running_moments(scope + "obfilter/")
        self.policy = self._ppo1_branch(scope + "pol")
        self.value = self._ppo1_branch(scope + "vf")
        self.head = self._distribution(scope)

    def _old_acktr(self, scope: str) -> None:
        critic = [name for name in self.variables.left_over if name.startswith(scope + "vf/")]
        self.variables.take("", *critic)  # it also takes the time and the action's distribution, and is not exported
        self.layers.name = "mlp"
        hidden = self.variables.present(counted(scope + "pi/h", start=1))
        self.policy = self.layers.hidden_layers(scope + "pi/", hidden, default="tanh")
        self.policy += self.layers.dense(scope + "pi/mean/")
        self.head = self._distribution(scope + "pi/")
        self.variables.assume(OLD_ACKTR)

    def _ppo1_branch(self, scope: str) -> list[Layer]:
        hidden = self.variables.present(counted(scope + "fc", start=1))
        return self.layers.hidden_layers(scope, hidden, default="tanh") + self.layers.dense(scope + "final/")

    def _distribution(self, scope: str) -> heads.Head:
        if self.variables.take(scope, "logstd"):
            return heads.Gaussian(scope + "logstd")
        space = self._hints.action_space
        if isinstance(space, spaces.Box):
            return heads.GaussianMean()
        if isinstance(space, spaces.MultiDiscrete):
            return heads.MultiCategorical(space.sizes)
        if isinstance(space, spaces.MultiBinary):
            return heads.Bernoulli()
        if space is None:
            self.variables.assume(DISCRETE)
        return heads.Categorical()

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

    def _ddpg(self, scope: str) -> None:
        critic = [name for name in self.variables.left_over if name.startswith(scope + "critic/")]
        self.variables.take("", *critic)  # it judges actions, not states, and is not exported
        self.shared = self.layers.running_moments(scope + "obs_rms/")
        if not self.shared:
            self.shared = [CLIP]
            self.variables.assume("observations are clipped to [-5, 5]")
        self.policy = self.layers.network(scope + "actor/")
        # Before September 2018 the actor had no network, and this stack also held its hidden layers.
        self.policy += self.layers.stack(scope + "actor/", "dense", default="relu")
        self.policy.append(ACTIVATIONS["tanh"])
        self.layers.name = self.layers.name or "mlp"
        self.head = heads.Deterministic()
