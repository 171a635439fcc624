"""Draw actions from what an exported policy returns. Its own ``action`` is always the likeliest."""

from __future__ import annotations

from typing import Mapping

import numpy as np

from . import heads
from .operations import Policy


def sample(policy: Policy, outputs: Mapping[str, np.ndarray], generator: np.random.Generator) -> np.ndarray:
    """A batch of actions. A policy that has no distribution, such as deepq's, gives its one action."""
    head = policy.head
    if isinstance(head, (heads.Categorical, heads.CategoricalWithQ, heads.MultiCategorical)):
        noisy = outputs["logits"] + generator.gumbel(size=outputs["logits"].shape)
        if isinstance(head, heads.MultiCategorical):
            choices = np.split(noisy, np.cumsum(head.sizes[:-1], dtype=int), axis=1)
            return np.stack([choice.argmax(axis=1) for choice in choices], axis=1)
        return noisy.argmax(axis=1)
    if isinstance(head, heads.Bernoulli):
        noisy = outputs["logits"] + generator.logistic(size=outputs["logits"].shape)
        return (noisy > 0).astype(np.int64)
    if "logstd" not in outputs:
        return outputs["action"]

    action = generator.normal(outputs["mean"], np.exp(outputs["logstd"]))
    if isinstance(head, heads.SquashedGaussian):
        action = np.tanh(action)
    bounds = policy.network.action_bounds
    if policy.network.rescale_actions and bounds is not None:
        action = np.clip(action, -1, 1) * bounds.radius + bounds.centre
    if policy.network.clip_actions and bounds is not None:
        action = np.clip(action, bounds.low, bounds.high)
    return action.astype(np.float32)
