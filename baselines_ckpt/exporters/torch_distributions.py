"""The distribution of each head's actions, built from the outputs that the head's module gives."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import torch
from torch import Tensor, distributions
from torchrl.modules import TanhNormal

from ..errors import CheckpointError
from ..network.description import heads
from ..network.policy.operations import Policy


class Choices(distributions.Independent):
    """Several choices, whose logits come one after the other."""

    def __init__(self, logits: Tensor, sizes: Sequence[int]) -> None:
        rows = []
        for choice in logits.split(list(sizes), -1):
            rows.append(torch.nn.functional.pad(choice, (0, max(sizes) - choice.shape[-1]), value=-torch.inf))
        super().__init__(distributions.Categorical(logits=torch.stack(rows, -2)), 1)


class Switches(distributions.Independent):
    def __init__(self, logits: Tensor) -> None:
        super().__init__(distributions.Bernoulli(logits=logits), 1)

    @property
    def deterministic_sample(self) -> Tensor:
        """What TorchRL plays when it does not explore."""
        return self.base_dist.logits.gt(0).float()


class Gaussian(distributions.Independent):
    """Stretched so that -1 and 1 fall on ``low`` and ``high``. Clipping is left to the env."""

    def __init__(self, mean: Tensor, logstd: Tensor, low: Sequence[float], high: Sequence[float]) -> None:
        lower, upper = mean.new_tensor(low), mean.new_tensor(high)
        centre, radius = (upper + lower) / 2, (upper - lower) / 2
        super().__init__(distributions.Normal(mean * radius + centre, logstd.exp() * radius), 1)


class SquashedGaussian(TanhNormal):
    def __init__(self, mean: Tensor, logstd: Tensor, low: Sequence[float], high: Sequence[float]) -> None:
        super().__init__(mean, logstd.exp(), low=mean.new_tensor(low), high=mean.new_tensor(high))


class Distribution(NamedTuple):
    cls: type[distributions.Distribution]
    #: The module's outputs that it takes, under the names of its arguments.
    outputs: list[str]
    arguments: dict[str, object]


def of(policy: Policy) -> Distribution:
    head, kind = policy.head, type(policy.head)  # a subclass may act in another way
    if kind in (heads.Categorical, heads.CategoricalWithQ):
        return Distribution(distributions.Categorical, ["logits"], {})
    if type(head) is heads.MultiCategorical:
        return Distribution(Choices, ["logits"], {"sizes": head.sizes})
    if kind is heads.Bernoulli:
        return Distribution(Switches, ["logits"], {})
    if kind not in (heads.Gaussian, heads.SplitGaussian, heads.SquashedGaussian):
        raise CheckpointError(f"TorchRL has no distribution for a {head.kind} head; pass torchrl=True instead")

    actions, bounds = policy.outputs[0].shape[0], policy.network.action_bounds
    low, high = (-1.0,) * actions, (1.0,) * actions
    if policy.network.rescale_actions and bounds is not None:
        low, high = bounds.low, bounds.high
    cls = SquashedGaussian if isinstance(head, heads.SquashedGaussian) else Gaussian
    return Distribution(cls, ["mean", "logstd"], {"low": low, "high": high})
