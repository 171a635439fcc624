"""Follow the making of torch's modules and optimizers, the calls of the first, and the steps of the second."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from . import events
from .events import Effect
from .patches import Method, Patches
from .torch_model import TorchModel, note_made


def is_home(module: str) -> bool:
    return module == "torch"


def hook(torch: ModuleType, patches: Patches) -> None:
    def before_forward(module: object, inputs: object) -> None:
        watch = events.watch
        if watch is None or events.threads.this.in_env or events.threads.this.in_model:
            return
        if not watch.is_attentive:
            handle.remove()  # since it slows down every layer
            return
        model = _model_of(watch)
        model.has_acted = True
        with events.unwatched():
            if model.has_grown():
                watch.observer.before_call(model, Effect.INITIALISES)
            watch.observer.before_call(model, Effect.ACTS)

    handle = torch.nn.modules.module.register_module_forward_pre_hook(before_forward)
    patches.undoing.callback(handle.remove)
    patches.on_family(torch.optim.Optimizer, {"step": _step})
    # `copy.deepcopy` makes a target network without calling `__init__`.
    for cls in (torch.nn.Module, torch.optim.Optimizer):
        patches.on_class(cls, {"__init__": _made, "__setstate__": _made})


def _model_of(watch: events.Watch) -> TorchModel:
    watch.torch = watch.torch or TorchModel()
    return watch.torch


def _step(stock: Method) -> Method:
    def step(optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        watch = events.watch
        if watch is None or events.threads.this.in_model:
            return stock(optimizer, *args, **kwargs)
        model = _model_of(watch)
        if model.has_grown() or model.takes_in(optimizer):
            with events.unwatched():
                watch.observer.before_call(model, Effect.INITIALISES)
        return events.call(watch, model, Effect.TRAINS, stock, (optimizer, *args), kwargs)

    return step


def _made(stock: Method) -> Method:
    def method(instance: object, *args: Any, **kwargs: Any) -> None:
        stock(instance, *args, **kwargs)
        note_made(instance)

    return method
