"""What the shim must know of an algorithm. Targets are written ``module:attribute``, relative to ``baselines``."""

from __future__ import annotations

import contextlib
import math
import sys
from typing import Any, ClassVar

from ...protocols.baselines import VecEnv
from ...training.learner import State
from ...training.replay import Buffer
from .. import graphs
from ..loops import Loop, Skip, loop_state
from ..patching import MASTER
from .model_parts import ModelParts


class Algorithm:
    """The class says where the algorithm is hooked. An instance follows one call of its ``learn``."""

    name: ClassVar[str]
    #: MASTER or PYPI, or None for both.
    edition: ClassVar[str | None] = MASTER
    #: What stock Baselines writes.
    format: ClassVar[str] = "joblib"

    #: The module that has ``learn``, and its function that has the training loop.
    module: ClassVar[str]
    loop_function: ClassVar[str] = "learn"
    #: The method after which the model has its session and all its variables. Its class gains ``save`` and ``load``.
    builds_model: ClassVar[str | None] = None
    #: The method that is given the finished model and first resets the env.
    builds_runner: ClassVar[str | None] = None
    #: A method that is called between updates. With None, ``learn`` has a ``callback`` that is.
    pause: ClassVar[str | None] = None

    #: Variable scopes that its model fills, and that no other model in the graph can have.
    scopes: ClassVar[tuple[str, ...]] = ()

    #: Whether stock's ``learn`` has a ``load_path`` that opens every format.
    takes_load_path: ClassVar[bool] = True
    total_argument: ClassVar[str] = "total_timesteps"
    #: The arguments that decide the network. So do all that ``learn`` does not name, if it passes them on to that.
    network_arguments: ClassVar[tuple[str, ...]] = ("network",)
    passes_keywords_to_network: ClassVar[bool] = True

    #: The loop's variables that a resume restores, and the one that holds the time at which it began.
    state_paths: ClassVar[tuple[str, ...]] = ()
    clock: ClassVar[str | None] = None

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.arguments = arguments
        self.env: VecEnv = arguments["env"]
        #: The step at which this call's loop starts, and the calls of the env's ``step`` since.
        self.first_step = 0
        self.env_calls = 0
        self.on_leaving = contextlib.ExitStack()

    @classmethod
    def install(cls) -> None:
        """Register the hooks that only this algorithm needs."""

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

    def collides(self) -> bool:
        """Whether the default graph has variables where this call would build its own."""
        return bool(graphs.variables_in(self.scopes))

    def before_own_graph(self) -> None:
        sys.modules["baselines.logger"].info(f"This {self.name} model gets a graph of its own, with new variables.")

    def adapt_arguments(self, save_path: str | None) -> None:
        """Change ``arguments`` before ``learn`` gets them. ``save_path`` is the run's."""

    def model_is_built(self, model: Any) -> None: ...

    def is_between_updates(self, keywords: dict[str, Any]) -> bool:
        """Whether this call of the ``pause`` method is one."""
        return True

    def loop_begins(self, loop: Loop) -> tuple[object, ModelParts] | None:
        """The first pause. Return the model and its parts, if no method builds it."""
        return None

    def between_updates(self, model: Any) -> None: ...

    def steps(self, loop: Loop) -> int:
        """The steps done since the run's first start, as ``total_timesteps`` counts them."""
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
