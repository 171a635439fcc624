"""Baselines models: which of a graph's variables are whose, and the adapter that moves them."""

from __future__ import annotations

import weakref
from typing import Any, Collection, Mapping, Sequence

import numpy as np

from ..checkpoint import Checkpoint, plain_name
from ..network import tracing
from ..network.roles import NORMALISATION, OPTIMIZER, original_of, role
from . import normalisation
from .adapter import Adapter
from .matching import Slot
from .tensorflow import Variables, global_variables, variables_behind

# Not an attribute of the model, because her pickles those.
_bindings: weakref.WeakKeyDictionary[Any, Binding] = weakref.WeakKeyDictionary()


class Binding:
    """What is known about one model. ``algorithm`` is None for a bare policy, such as a self-play opponent."""

    def __init__(self, session: Any, tensors: Mapping[str, Any], env: Any, algorithm: str | None, format: str) -> None:
        self.session, self.tensors, self.env, self.algorithm = session, tensors, env, algorithm
        self.default_format = format
        # What the flags of the run that built the model ask of its saves.
        self.chosen_format: str | None = None
        self.policy_only = False
        self.metadata: dict[str, Any] = {"algorithm": algorithm} if algorithm else {}
        self._names = variables_behind(tensors.values())
        if algorithm:
            self._names |= self._built_with_the_policy() | normalisation.variable_names(self.normaliser, session)
        self._adapter: tuple[tuple[int, int], Adapter] | None = None

    @property
    def leads(self) -> bool:
        """False for a bare policy beside a learner, whose load must leave that learner and its env alone."""
        return bool(self.algorithm) or not _learners(self.session)

    @property
    def normaliser(self) -> Any:
        return normalisation.find(self.env) if self.leads else None

    def _built_with_the_policy(self) -> set[str]:
        """Optimizer state and target networks: all from the policy's first variable on that no other learner has."""
        scopes = {name.partition("/")[0] for name in self._names}
        others = _learners(self.session)
        names = [plain_name(variable.name) for variable in global_variables(self.session.graph)]
        names = [name for name in names if not any(other.owns(name) for other in others)]
        first = next((i for i, name in enumerate(names) if name.partition("/")[0] in scopes), len(names))
        return set(names[first:])

    def owns(self, name: str) -> bool:
        return name in self._names or original_of(name) in self._names

    def adapter(self) -> Adapter:
        variables, bindings = global_variables(self.session.graph), _session_state(self.session, "bindings", [])
        version = len(variables), len(bindings)
        if self._adapter is None or self._adapter[0] != version:
            names = [plain_name(variable.name) for variable in variables]
            # Stock Baselines saves the whole graph, so variables of no model (a user's step counter) stay in.
            strays = {name for name in names if not any(b.owns(name) for b in bindings)} if self.leads else set()
            mine = [variable for variable, name in zip(variables, names) if name in strays or self.owns(name)]
            self._adapter = version, ModelAdapter(self.session, mine, self, optional=strays)
        return self._adapter[1]

    def describe(self) -> dict[str, Any]:
        if "network" not in self.metadata:
            action_space = getattr(self.env, "action_space", None)
            self.metadata["network"] = tracing.describe(self.tensors, action_space, self.normaliser)
        return self.metadata


class ModelAdapter(Adapter):
    """Some of a session's variables and, given a binding, the statistics that its env keeps outside the graph."""

    def __init__(
        self, session: Any, variables: Sequence[Any], binding: Binding | None, optional: Collection[str] = ()
    ) -> None:
        self.default_format = binding.default_format if binding else "joblib"
        self._session, self._binding = session, binding
        self._variables = Variables(session, variables)
        self._slots = {name: slot._replace(optional=name in optional) for name, slot in self._variables.slots.items()}
        self._attributes = normalisation.attributes(binding.normaliser, session) if binding else {}
        for name, place in self._attributes.items():
            self._slots[name] = Slot(np.shape(getattr(*place)), np.dtype("float64"))

    def slots(self) -> Mapping[str, Slot]:
        return self._slots

    def get(self, policy_only: bool) -> Checkpoint:
        arrays = self._variables.get(self._names(policy_only))
        arrays.update((name, np.array(getattr(*place), "float64")) for name, place in self._attributes.items())
        return Checkpoint(arrays, self.metadata())

    def set(self, values: Mapping[str, np.ndarray]) -> None:
        self._variables.set({name: value for name, value in values.items() if name in self._variables.slots})
        if any(role(name) == NORMALISATION for name in values):
            normalisation.refresh(self._session)
        for name, (statistics, attribute) in self._attributes.items():
            if name in values:
                setattr(statistics, attribute, values[name].copy()[()])

    def metadata(self) -> Mapping[str, Any]:
        return self._binding.describe() if self._binding else {}

    def meta_graph(self, policy_only: bool) -> bytes:
        return self._variables.meta_graph(self._names(policy_only), self._binding.tensors if self._binding else {})

    def _names(self, policy_only: bool) -> list[str]:
        return [name for name in self._variables.slots if not policy_only or role(name) != OPTIMIZER]


def bind(model: Any, session: Any, tensors: Mapping[str, Any], env: Any, algorithm: str | None, format: str) -> Binding:
    """Record a model that has just been built, so that ``save`` and ``load`` can find its variables."""
    binding = _bindings[model] = Binding(session, tensors, env, algorithm, format)
    _session_state(session, "bindings", []).append(binding)
    return binding


def binding_of(model: Any) -> Binding | None:
    try:
        return _bindings.get(model)
    except TypeError:  # a dict or a string, say, which cannot be a model
        return None


def session_adapter(session: Any, variables: Sequence[Any] | None = None) -> Adapter:
    """The given variables, or the whole graph and what is known about its learner if it has just one."""
    learners = [] if variables else _learners(session)
    variables = variables or global_variables(session.graph)
    adapters: dict[tuple[Any, ...], Adapter] = _session_state(session, "adapters", {})
    key = (len(learners), *map(id, variables))
    if key not in adapters:
        adapters[key] = ModelAdapter(session, variables, learners[0] if len(learners) == 1 else None)
    return adapters[key]


def _learners(session: Any) -> list[Binding]:
    return [binding for binding in _session_state(session, "bindings", []) if binding.algorithm]


def _session_state(session: Any, name: str, empty: Any) -> Any:
    """State that refers to a session is kept on that session, so that both are freed together."""
    return vars(session).setdefault(f"_baselines_ckpt_{name}", empty)
