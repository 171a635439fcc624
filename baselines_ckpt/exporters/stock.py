"""Work out from names and shapes the facts that a stock save does not record (see ``network.tracing``)."""

from __future__ import annotations

import itertools
import re
from typing import Any, Iterator, Sequence

from ..checkpoint import Checkpoint
from ..network.tracing import WEIGHT_AND_BIAS

#: The layers that --activation can name. The slope is the default of tf.nn.leaky_relu.
ACTIVATIONS: dict[str, list[Any]] = {
    **{name: [name] for name in ("tanh", "relu", "elu", "selu", "sigmoid", "softplus")},
    "leaky_relu": ["leaky_relu", 0.2],
}

# Neither acting nor judging a state uses these.
_UNUSED = re.compile(r"(^|/)(ret_rms/\w+|eps|param_noise_scale|param_noise_threshold|global_step)$")
_NATURE_STRIDES = {8: 4, 4: 2, 3: 1}  # by kernel size, in the order of the layers
_PIXELS = ["divide", 255.0]
_CLIP = ["clip", -5.0, 5.0]


def _numbered(name: str) -> Iterator[str]:
    """The scopes that TensorFlow gives to layers that have no name of their own."""
    return (f"{name}_{number}/" if number else f"{name}/" for number in itertools.count())


class Guess:
    """The network that Baselines would have built to get these variables.

    Attributes:
        facts: as far as they go. Only if ``left_over`` is empty and there is no ``obstacle`` do they cover the save.
        name: what ``--network`` calls it.
        assumptions: each default that was taken on trust.
    """

    def __init__(self, weights: Checkpoint, activation: str | None = None, obs_shape: Sequence[int] | None = None):
        self.weights = weights
        self.activation = activation
        self.facts: dict[str, Any] = {"scope": ""}
        self.name: str | None = None
        self.obstacle: str | None = None
        self.assumptions: list[str] = []
        self.left_over = [name for name in weights if not _UNUSED.search(name)]
        self._input_shape: tuple[int, ...] = ()  # of the first variable that meets the observation
        self._pixels = False
        self._take("ob_rms/", "mean", "std", "count")

        for landmark, read in [
            (r"(.*?)q_func/.*", self._deepq),
            (r"(.*?)actor/dense/kernel", self._ddpg),
            (r"(.*)pol/final/kernel", self._ppo1),
            (r"(.*)(?:vf|q)/w", self._actor_critic),
        ]:
            found = next(filter(None, (re.fullmatch(landmark, name) for name in weights)), None)
            if found:
                read(found[1])
                self._observation(obs_shape)
                break

    def _actor_critic(self, scope: str) -> None:
        start = self._running_moments(scope)
        policy, value = self._network(scope + "pi/"), self._network(scope + "vf/")
        # Baselines leaves the last layer out if the network already has one output for each action.
        head = self._dense(scope + "pi/")
        critic = self._dense(scope + "vf/") or self._dense(scope + "q/")
        if value:
            self.facts.update(shared=start, policy=policy + head, value=value + critic)
        else:
            self.facts.update(shared=start + policy, policy=head, value=critic)
        self._distribution(scope + "pi/")

    def _ppo1(self, scope: str) -> None:
        self.name = "mlp"
        self.facts["shared"] = self._running_moments(scope + "obfilter/")
        for branch, inner in [("policy", scope + "pol/"), ("value", scope + "vf/")]:
            hidden = self._present(f"{inner}fc{number}/" for number in itertools.count(1))
            self.facts[branch] = self._mlp(inner, hidden, "tanh") + self._dense(inner + "final/")
        self._distribution(scope + "pol/")

    def _distribution(self, scope: str) -> None:
        if self._take(scope, "logstd"):
            self.facts.update(head="gaussian", logstd=scope + "logstd")
        else:
            self.facts["head"] = "categorical"
            self._assume("the action space is Discrete")

    def _deepq(self, scope: str) -> None:
        scope += "q_func/"
        shared = self._network(scope)
        if self._has_layer(scope + "fully_connected/"):  # deepq.models.mlp, from before August 2018
            self.name = self.name or "mlp"
            self.facts.update(head="q", shared=shared, policy=self._stack(scope, "fully_connected", "relu"))
            return
        policy = self._stack(scope + "action_value/", "fully_connected")
        value = self._stack(scope + "state_value/", "fully_connected")
        self.facts.update(head="dueling" if value else "q", shared=shared, policy=policy, value=value or None)

    def _ddpg(self, scope: str) -> None:
        self.left_over = [name for name in self.left_over if not name.startswith(scope + "critic/")]
        shared = self._running_moments(scope + "obs_rms/")
        if not shared:
            shared = [_CLIP]
            self._assume("observations are clipped to [-5, 5]")
        # Before September 2018 the actor had no network but a stack of its own.
        policy = self._network(scope + "actor/") + self._stack(scope + "actor/", "dense", "relu")
        self.name = self.name or "mlp"
        self.facts.update(head="deterministic", shared=shared, policy=[*policy, ["tanh"]])

    def _network(self, scope: str) -> list[Any]:
        """The layers of one of ``baselines.common.models``."""
        names, layers = [], []
        for name, read in [
            ("cnn" if self._has_layer(scope + "c3/") else "cnn_small", self._cnn),
            ("impala_cnn", self._impala_cnn),
            ("conv_only", self._conv_only),
            ("mlp", lambda scope: self._mlp(scope, self._present(f"{scope}mlp_fc{n}/" for n in itertools.count()))),
        ]:
            layers = read(scope)
            if layers:
                names.append(name)
                break
        for kind, variables in [("lstm", "wx wh b"), ("lnlstm", "wx wh b gx bx gh bh gc bc")]:
            if self._take(f"{scope}{kind}/", *variables.split()):
                self._meets_input(f"{scope}{kind}/wx")
                layers.append([kind, f"{scope}{kind}/"])
                names.append(kind)
                break
        self.name = self.name or "_".join(names) or None
        return layers

    def _cnn(self, scope: str) -> list[Any]:
        convs = self._present(f"{scope}c{number}/" for number in (1, 2, 3))
        if len(convs) < 2 or not self._has_layer(scope + "fc1/"):
            return []
        return [*self._nature_convs(convs, "VALID"), *self._dense(scope + "fc1/"), ["relu"]]

    def _conv_only(self, scope: str) -> list[Any]:
        convs = self._present(_numbered(scope + "convnet/Conv"))
        return self._nature_convs(convs, "SAME") if convs else []

    def _nature_convs(self, convs: list[str], padding: str) -> list[Any]:
        kernels = [self.weights[self._layer(conv)[0]].shape[:2] for conv in convs]
        if kernels != [(size, size) for size in _NATURE_STRIDES][: len(convs)]:
            self.obstacle = "its convolutions are not the default ones, so their strides are unknown"
        strides = [*_NATURE_STRIDES.values(), *[1] * len(convs)][: len(convs)]
        self._assume(f"the convolutions have strides {', '.join(map(str, strides))} and {padding} padding")
        layers = [_PIXELS]
        for conv, stride in zip(convs, strides):
            layers += [self._conv(conv, stride, padding), ["relu"]]
        return layers

    def _impala_cnn(self, scope: str) -> list[Any]:
        scopes = self._present(f"{scope}layer_{number}/" for number in itertools.count())
        if len(scopes) < 6 or len(scopes) % 5 != 1:
            return []
        layers = [_PIXELS]
        for start in range(0, len(scopes) - 1, 5):
            convs = [self._conv(conv, 1, "SAME") for conv in scopes[start : start + 5]]
            layers += [convs[0], ["max_pool", [3, 3], [2, 2], "SAME"]]
            layers += [["residual", [["relu"], one, ["relu"], two]] for one, two in (convs[1:3], convs[3:])]
        return [*layers, ["relu"], *self._dense(scopes[-1]), ["relu"]]

    def _stack(self, scope: str, name: str, activation: str | None = None) -> list[Any]:
        """Hidden layers and a linear one. Without a default ``activation``, Baselines' code has fixed it as relu."""
        scopes = self._present(_numbered(scope + name))
        return self._mlp(scope, scopes[:-1], activation) + self._dense(scopes[-1]) if scopes else []

    def _mlp(self, scope: str, hidden: list[str], default: str | None = "tanh") -> list[Any]:
        if hidden and default and not self.activation:
            self._assume(f"the activation is {default} (--activation)")
        activation = ACTIVATIONS[(self.activation or default) if default else "relu"]
        norms = list(itertools.islice(_numbered(scope + "LayerNorm"), len(hidden)))
        # If only some layers have a norm, nothing tells which, and the norms stay left over.
        normed = all(norm + "gamma" in self.weights for norm in norms)
        layers = []
        for dense, norm in zip(hidden, norms):
            layers += self._dense(dense)
            if normed and self._take(norm, "gamma", "beta"):
                layers.append(["layer_norm", norm])
            layers.append(activation)
        return layers

    def _running_moments(self, scope: str) -> list[Any]:
        if not self._take(scope, "runningsum", "runningsumsq", "count"):
            return []
        self.facts["observation"] = {"shape": self.weights[scope + "runningsum"].shape}
        self._assume("observations are standardised by the saved statistics and clipped to [-5, 5]")
        return [["running_moments", scope], _CLIP]

    def _dense(self, scope: str) -> list[Any]:
        if not self._take("", *self._layer(scope)):
            return []
        self._meets_input(self._layer(scope)[0])
        return [["dense", scope]]

    def _conv(self, scope: str, stride: int, padding: str) -> list[Any]:
        self._take("", *self._layer(scope))
        self._meets_input(self._layer(scope)[0])
        self._pixels = True
        return ["conv", scope, [stride, stride], padding]

    def _observation(self, shape: Sequence[int] | None) -> None:
        if "observation" not in self.facts and "ob_rms/mean" not in self.weights:
            self._assume("observations were not normalised in training (the save has no statistics)")
        if self._pixels:
            self._assume("pixels are uint8 and the network divides them by 255")
        if shape is None and "observation" in self.facts:
            shape = self.facts["observation"]["shape"]
        elif shape is None and "ob_rms/mean" in self.weights:
            shape = self.weights["ob_rms/mean"].shape
        elif shape is None:
            shape = (84, 84, *self._input_shape[2:3]) if self._pixels else self._input_shape[:1]
            self._assume(f"an observation has the shape {','.join(map(str, shape))} (--obs-shape)")
        self.facts["observation"] = {"shape": list(shape), "dtype": "uint8" if self._pixels else "float32"}

    def _meets_input(self, name: str) -> None:
        self._input_shape = self._input_shape or self.weights[name].shape

    def _layer(self, scope: str) -> list[str]:
        """The names of the weight and the bias in this scope, if it has them."""
        pairs = ([scope + weight, scope + bias] for weight, bias in WEIGHT_AND_BIAS)
        return next((pair for pair in pairs if all(name in self.weights for name in pair)), [])

    def _has_layer(self, scope: str) -> bool:
        return bool(self._layer(scope))

    def _present(self, scopes: Iterator[str]) -> list[str]:
        return list(itertools.takewhile(self._has_layer, scopes))

    def _take(self, scope: str, *variables: str) -> bool:
        """Account for all of these variables, or for none if one is missing."""
        names = {scope + variable for variable in variables}
        if not names or not all(name in self.weights for name in names):
            return False
        self.left_over = [name for name in self.left_over if name not in names]
        return True

    def _assume(self, assumption: str) -> None:
        if assumption not in self.assumptions:
            self.assumptions.append(assumption)
