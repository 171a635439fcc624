"""What the shim must know of an algorithm. Targets are written ``module:attribute``, relative to ``baselines``."""

from __future__ import annotations

import contextlib
import inspect
import math
import sys
from typing import Any, Callable, ClassVar

from ...protocols.baselines import VecEnv
from ...training.learner import State
from ...training.replay import Buffer
from .. import graphs
from ..loops import Loop, Skip, loop_state
from ..patching import find, names_in
from .model_parts import ModelParts


class Algorithm:
    """The class says where the algorithm is hooked. An instance follows one call of its ``learn``."""

    name: ClassVar[str]
    #: What stock Baselines writes.
    format: str = "joblib"

    #: The places at which its ``learn`` has been over the years.
    learns: ClassVar[tuple[str, ...]]
    #: The function beside ``learn`` that has the training loop, if that has not.
    loop_function: ClassVar[str | None] = None
    #: The variables and attributes of that loop without which it cannot be followed.
    loop_names: ClassVar[tuple[str, ...]]
    #: The places of the method after which the model has its session and all its variables.
    builds_model: ClassVar[tuple[str, ...]] = ()
    #: In the module of ``learn``: the method that is given the finished model and first resets the env.
    builds_runner: ClassVar[str | None] = None
    #: There too: the names of a method that is called between updates. With none, ``learn`` has a ``callback`` that is.
    pauses: ClassVar[tuple[str, ...]] = ()

    #: Variable scopes that its model fills, and that no other model in the graph can have.
    scopes: tuple[str, ...] = ()

    #: Whether stock's ``load_path``, if ``learn`` has one, opens every format.
    takes_load_path: ClassVar[bool] = True
    #: The names of the argument that ends the run.
    total_arguments: ClassVar[tuple[str, ...]] = ("total_timesteps", "max_timesteps")
    #: The arguments that decide the network. So do all that ``learn`` does not name, if it passes them on to that.
    network_arguments: ClassVar[tuple[str, ...]] = ("network", "policy", "policy_fn", "policy_func", "q_func")
    passes_keywords_to_network: ClassVar[bool] = True

    #: The loop's variables that a resume restores, and the one that holds the time at which it began.
    state_paths: ClassVar[tuple[str, ...]] = ()
    clock: ClassVar[str | None] = None

    def __init__(self, learn: Callable[..., object], arguments: dict[str, Any]) -> None:
        self.learn, self.arguments = learn, arguments
        self.module = sys.modules[learn.__module__]
        self.parameters = inspect.signature(learn).parameters
        self.total_argument = next(name for name in self.total_arguments if name in self.parameters)
        self.env: VecEnv = arguments["env"]
        #: The step at which this call's loop starts, and the calls of the env's ``step`` since.
        self.first_step = 0
        self.env_calls = 0
        self.on_leaving = contextlib.ExitStack()

    @classmethod
    def install(cls) -> None:
        """Register the hooks that only this algorithm needs."""

    @classmethod
    def misfit(cls, learn: Callable[..., object]) -> str | None:
        """Why this ``learn``, a fork's perhaps, cannot be followed. None if it can."""
        module, parameters = sys.modules[learn.__module__], inspect.signature(learn).parameters
        needed = [("env",), cls.total_arguments] + ([] if cls.pauses else [("callback",)])
        for names in needed:
            if not any(name in parameters for name in names):
                return f"it takes no {names[0]}"
        if cls.pauses and not any(find(module, method) for method in cls.pauses):
            return f"{module.__name__} has no {cls.pauses[0]}"
        mentioned = names_in(find(module, cls.loop_function) if cls.loop_function else learn)
        missing = [name for name in cls.loop_names if name not in mentioned]
        return f"its loop has no {', '.join(missing)}" if missing else None

    @staticmethod
    def has_own_save(model_class: type) -> bool:
        """Whether the ``save`` and ``load`` of this class must stay stock's, as they move more than weights."""
        return False

    @staticmethod
    def parts_of(model: Any) -> ModelParts:
        raise NotImplementedError

    @property
    def format_of_model(self) -> str:
        """What a save of the model or of its session writes, outside a Run."""
        return self.format

    @property
    def loads_when_built(self) -> bool:
        """Whether weights are loaded as soon as the model is built. Else they are by the runner or the first pause."""
        return False

    @property
    def total(self) -> int:
        """0 if something else than steps limits the run."""
        return max(int(self.arguments.get(self.total_argument) or 0), 0)

    @property
    def planned_steps(self) -> int:
        """As much of ``total`` as makes whole passes of the loop."""
        return self.total

    @property
    def only_builds(self) -> bool:
        """Whether the call asks for no training, as a script does to get a model."""
        has_other_limit = any(self.arguments.get(name) for name in ("max_episodes", "max_iters", "nb_epochs"))
        return self.arguments.get("total_timesteps") == 0 and not has_other_limit

    def end_at(self, total: int) -> None:
        """Put this number of steps in place of whatever limits the call."""
        self.arguments[self.total_argument] = total

    def collides(self) -> bool:
        """Whether the default graph has variables where this call would build its own."""
        return bool(graphs.variables_in(self.scopes))

    def before_own_graph(self) -> None:
        sys.modules["baselines.logger"].info(f"This {self.name} model gets a graph of its own, with new variables.")

    def adapt_arguments(self, save_path: str | None) -> None:
        """Change ``arguments`` before ``learn`` gets them. ``save_path`` is the run's."""

    def model_is_built(self, model: Any) -> None: ...

    def is_between_updates(self, keywords: dict[str, Any]) -> bool:
        """Whether this call of the method in ``pauses`` is one."""
        return True

    def loop_begins(self, loop: Loop) -> tuple[object, ModelParts] | None:
        """The first pause. Return the model and its parts, if no method builds it."""
        return None

    def between_updates(self, model: Any) -> None: ...

    def steps(self, loop: Loop) -> int:
        """The steps done since the run's first start, as ``total_timesteps`` counts them."""
        return self.steps_by_env

    @property
    def steps_by_env(self) -> int:
        return self.first_step + self.env_calls * int(getattr(self.env, "num_envs", 1))

    # Resuming

    def skips(self, loop: Loop) -> list[Skip]:
        """How the ``range`` loops that are about to begin get to ``first_step``."""
        return []

    def passes_done(self, steps_per_pass: int) -> int:
        """Also round ``first_step`` up to a whole pass, which it is unless the size of a pass has changed."""
        passes = math.ceil(self.first_step / steps_per_pass)
        self.first_step = passes * steps_per_pass
        return passes

    def state(self, loop: Loop, ended: bool) -> State:
        return loop_state.read(loop, self.state_paths)

    def restore(self, loop: Loop, state: State) -> None:
        loop_state.write(loop, self.state_paths, state)

    def replay_buffer(self, loop: Loop) -> Buffer | None:
        return None

    def resumed(self, loop: Loop) -> None:
        """All that the save and its side file hold has been restored, which may be nothing but the weights."""
