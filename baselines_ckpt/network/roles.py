"""What a variable is for, told from its name, which is all that a stock save records."""

from __future__ import annotations

import functools
import re

from ..checkpoint import Checkpoint
from ..errors import CheckpointError

POLICY = "policy"
OPTIMIZER = "optimizer"  # everything that only training needs, target networks included
NORMALISATION = "normalisation"

_OPTIMIZER = re.compile(
    r"/(Adam|MpiAdam\w*|RMSProp|Momentum|Adagrad|Adadelta)(_\d+)?$"
    r"|(^|/)(beta[12]_power(_\d+)?|param_noise_scale|param_noise_threshold)$"
    r"|(^|/)KFAC(_\w+)?/|/cond(_\d+)?/Variable$"
    r"|(^|/)\.OPTIMIZER_SLOT/|^optimizer/"
)
_NORMALISATION = re.compile(
    r"(^|/)(ob_rms|obs_rms|ret_rms|obfilter|o_stats|g_stats|observation_filter)/"
    r"|(^|/)(runningsum|runningsumsq|count)$"
)
# Networks that training derives from the policy, each with the name of its original.
_COPIES = [
    (re.compile(pattern), original)
    for pattern, original in [
        (r"^target/(pi|qf|values_fn)/", r"model/\1/"),  # these four are stable-baselines'
        (r"^noise(?:_adapt)?/pi/", "model/pi/"),
        (r"^oldpi/model/", "model/"),
        (r"^deepq/(?:target_q_func|perturbed_model|adaptive_model)/model/", "deepq/model/"),
        (r"(^|/)(?:target|perturbed|adaptive)_q_func/", r"\1q_func/"),
        (r"(^|/)(?:target|param_noise|adaptive_param_noise)_(actor|critic)/", r"\1\2/"),
        (r"(^|/)oldpi/", r"\1pi/"),
        (r"(^|/)target/(pi|Q)/", r"\1main/\2/"),
        (r"/ExponentialMovingAverage$", ""),
        (r"^_(?:target|old)_(encoder|pi|af|vf)\.", r"\1."),  # these two are RLlib's
        (r"^target_(qf(?:_twin)?(?:_encoder)?)\.", r"\1."),
    ]
]


def original_of(name: str) -> str | None:
    """The variable that this one trails, if it belongs to a target network or a similar copy."""
    for pattern, original in _COPIES:
        if pattern.search(name):
            return pattern.sub(original, name, count=1)
    return None


@functools.lru_cache(maxsize=1 << 16)
def role(name: str) -> str:
    """POLICY, OPTIMIZER or NORMALISATION."""
    if _OPTIMIZER.search(name) or original_of(name):
        return OPTIMIZER
    return NORMALISATION if _NORMALISATION.search(name) else POLICY


def policy_part(weights: Checkpoint) -> Checkpoint:
    """What acting needs: the policy and its normalisation."""
    if not weights.named:
        raise CheckpointError("this save has no names to tell its policy by; name it first with convert --like")
    return weights.replace({name: array for name, array in weights.items() if role(name) != OPTIMIZER})
