"""All of a process's torch modules and optimizers, as one model whose names are the same at every start.

A module that is part of no other is named by its class and, among those of one class, by the order of their making:
``Actor``, ``Actor_1``. A lone one has no such prefix, so that the save is its state dict. Once training has begun,
a further module joins only if an optimizer steps it, since a program may copy its policy at every update.
"""

from __future__ import annotations

import collections
import gc
import itertools
import weakref
from typing import Any, Mapping

import numpy as np

from ..errors import CheckpointError
from ..formats.torch import state_dict
from ..live import Adapter
from ..live.torch_training import ModulesAdapter, optimizer_state, restore_optimizer

#: What has been made under a watch, in order, by id. A forked child goes on with it.
_made: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
#: What has been made since the model last looked.
_news: collections.deque[weakref.ref[Any]] = collections.deque(maxlen=1000)


def note_made(instance: object) -> None:
    _made.setdefault(id(instance), instance)
    _news.append(weakref.ref(instance))


class TorchModel:
    def __init__(self) -> None:
        self.has_acted = False
        self._torch: Any = state_dict.import_torch()
        self._is_new = True
        self._older: list[weakref.ref[Any]] | None = None
        self._is_prefixed = self._is_training = False
        self._held: list[Any] = []
        self._modules: dict[str, Any] = {}
        self._optimizers: list[Any] = []
        #: The saved state of optimizers that the program has not made yet, which later saves carry on.
        self._waiting: dict[str, np.ndarray] = {}
        self._numbers: set[str] = set()

    def has_grown(self) -> bool:
        """Whether a parameter or an optimizer has been made since the last call, while that still counts."""
        if self._is_training or not (self._is_new or _news):
            return False
        # A loss or an activation may be made anew at every call.
        has_grown = self._is_new or any(vars(each()).get("_parameters", True) for each in _news if each() is not None)
        self._is_new = False
        _news.clear()
        if has_grown:
            self._forget_the_dead()
        return has_grown

    def _forget_the_dead(self) -> None:
        """Only inside a call of the program's, when it still has the modules that matter."""
        self._modules, self._optimizers, self._held = {}, [], []
        gc.collect()  # or what counts would depend on when Python gets to it

    def takes_in(self, optimizer: Any) -> bool:
        """Called before each step. Return whether the optimizer is a late one."""
        if not self._is_training or optimizer in self._optimizers:
            return False
        self._optimizers.append(optimizer)
        known, wanted = set(self._parameter_names()), set(map(id, _parameters_of(optimizer)))
        late = [root for root in self._roots() if (wanted - known) & set(map(id, root.parameters()))]
        self._modules.update(_named(late, self._modules))
        self._restore_optimizers()
        return True

    def size(self) -> int:
        return sum(parameter.numel() for root in self._roots() for parameter in root.parameters())

    def hold(self) -> None:
        self._held = self._roots()

    def description(self) -> dict[str, Any]:
        return {}

    def begin_training(self) -> None:
        self._gather()
        self._held = []
        self._is_training = True

    def adapter(self) -> Adapter:
        self._gather()
        return ModulesAdapter(self._modules, self._loose_parameters())

    def _gather(self) -> None:
        if self._is_training:
            return
        self._modules, self._optimizers = {}, []
        self._optimizers = self._instances(self._torch.optim.Optimizer)
        roots = self._held = self._in_a_sure_order(self._roots())
        self._is_prefixed = self._is_prefixed or len(roots) > 1
        self._modules = _named(roots, {}) if self._is_prefixed else dict(zip([""], roots))

    def _instances(self, cls: type) -> list[Any]:
        if self._older is None:
            kinds = (self._torch.nn.Module, self._torch.optim.Optimizer)
            found = [each for each in gc.get_objects() if issubclass(type(each), kinds)]
            self._older = [weakref.ref(each) for each in found if id(each) not in _made]
        older = [each() for each in self._older]
        return [each for each in [*older, *_made.values()] if isinstance(each, cls)]

    def _roots(self) -> list[Any]:
        modules = self._instances(self._torch.nn.Module)
        parts = {id(part) for module in modules for part in vars(module).get("_modules", {}).values()}
        return [each for each in modules if id(each) not in parts and next(each.parameters(), None) is not None]

    def _in_a_sure_order(self, roots: list[Any]) -> list[Any]:
        """The order of modules that are older than the watch is lost. But a target network has no optimizer."""
        trained = {id(parameter) for optimizer in self._optimizers for parameter in _parameters_of(optimizer)}

        def key(root: Any) -> tuple[str, bool]:
            return type(root).__name__, trained.isdisjoint(map(id, root.parameters()))

        older = sorted((root for root in roots if id(root) not in _made), key=key)
        for (name, _), count in collections.Counter(map(key, older)).items():
            if count > 1:
                raise CheckpointError(f"{count} modules of class {name} cannot be told apart; build them in the Run")
        return older + [root for root in roots if id(root) in _made]

    def _parameter_names(self) -> dict[int, str]:
        names: dict[int, str] = {}
        for prefix, module in self._modules.items():
            for name, parameter in self._torch.nn.Module.named_parameters(module, prefix):
                names.setdefault(id(parameter), name)
        return names

    def _loose_parameters(self) -> dict[str, Any]:
        """Those that only an optimizer holds, such as SAC's temperature."""
        known = self._parameter_names()
        held = itertools.chain.from_iterable(map(_parameters_of, self._optimizers))
        loose = {id(parameter): parameter for parameter in held if id(parameter) not in known}
        return {f"parameter_{number}": parameter for number, parameter in enumerate(loose.values())}

    def _scopes(self) -> list[tuple[Any, dict[int, str]]]:
        """Each optimizer, and the scope of its state for each parameter. Two may step the same one."""
        names = {**self._parameter_names(), **{id(each): name for name, each in self._loose_parameters().items()}}
        uses: collections.Counter[int] = collections.Counter()
        scopes = []
        for optimizer in self._optimizers:
            ids = list(map(id, _parameters_of(optimizer)))
            scopes.append((optimizer, {each: _numbered(names[each], uses[each]) for each in ids}))
            uses.update(ids)
        return scopes

    def state(self, with_optimizers: bool) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays, numbers = dict(self._waiting), set(self._numbers)
        for optimizer, scopes in self._scopes() if with_optimizers else ():
            its_arrays, its_numbers = optimizer_state(optimizer, scopes)
            arrays.update(its_arrays)
            numbers.update(its_numbers)
        arrays["generator"] = self._torch.get_rng_state().numpy()
        return {"prefixed": self._is_prefixed, "numbers": sorted(numbers)}, arrays

    def restore(self, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self._is_prefixed = self._is_prefixed or values.get("prefixed") is True
        self._waiting, self._numbers = dict(arrays), set(values.get("numbers", ()))
        generator = self._waiting.pop("generator", None)
        if generator is not None and generator.shape == tuple(self._torch.get_rng_state().shape):
            self._torch.set_rng_state(state_dict.to_tensor("generator", generator))
        self._gather()
        self._restore_optimizers()

    def _restore_optimizers(self) -> None:
        for optimizer, scopes in self._scopes() if self._waiting else ():
            for name in restore_optimizer(optimizer, scopes, self._waiting, self._numbers):
                del self._waiting[name]


def _parameters_of(optimizer: Any) -> list[Any]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _named(roots: list[Any], taken: Mapping[str, Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for root in roots:
        names = (_numbered(type(root).__name__, number) for number in itertools.count())
        named[next(name for name in names if name not in named and name not in taken)] = root
    return named


def _numbered(name: str, number: int) -> str:
    return f"{name}_{number}" if number else name
