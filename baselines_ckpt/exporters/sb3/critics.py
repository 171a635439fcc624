"""Find the Q networks beside an actor. Acting does not need them, so a network's description leaves them out."""

from __future__ import annotations

from ...network import roles
from ...network.description import layers, scopes
from ...network.policy.operations import Policy
from .branches import Linear


def find(policy: Policy, inputs: int) -> list[list[Linear]]:
    """Each chain of dense layers from the features and the action, which are ``inputs`` numbers, to one number."""
    critics: list[list[Linear]] = []
    chain: list[Linear] = []
    for layer in _other_dense_layers(policy):
        outputs, takes = layer.weight.shape
        if chain and takes == len(chain[-1].bias):
            chain.append(layer)
        else:
            chain = [layer] if takes == inputs else []
        if chain and outputs == 1:
            critics.append(chain)
            chain = []
    return critics


def _other_dense_layers(policy: Policy) -> list[Linear]:
    """In the order of the save, without the actor's and without target networks."""
    network = policy.network
    own = {network.scope + layer.scope for layer in network.shared + network.policy if isinstance(layer, layers.Dense)}
    found = []
    for name, array in policy.arrays.items():
        scope = name.rpartition("/")[0] + "/"
        weight, bias = scopes.weight_and_bias(policy.arrays, scope) or ("", "")
        if name == weight and array.ndim == 2 and scope not in own and roles.role(name) == roles.POLICY:
            found.append(Linear(array.T, policy.arrays[bias]))
    return found
