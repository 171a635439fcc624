"""Tell when a watched program stops setting its model up, and begins to train it."""

from __future__ import annotations

import numpy as np

from ...errors import CheckpointError
from ...watching import Effect, Model, Watch
from .restoring import Restorer

#: More than this many assignments are training, even in a program whose env is not seen.
_MOST_TO_SET_UP = 1000


class Lookout:
    """Until then, it has each model restored before it is used."""

    def __init__(self, watch: Watch, restorer: Restorer, save_every: int | None) -> None:
        self._watch, self._restorer, self._save_every = watch, restorer, save_every
        #: The model that is saved if none is seen to train.
        self.largest: Model | None = None
        #: Whether any model has had an input, and whether any has been given values other than its initial ones.
        self.has_acted = self.was_set = False
        self._assignments = self._looked_at = 0
        self._last_look: dict[str, np.ndarray] = {}

    def is_first_update(self, model: Model, effect: Effect) -> bool:
        sets_up = effect in (Effect.INITIALISES, Effect.LOADS) or (effect is Effect.ASSIGNS and not model.has_acted)
        if (sets_up or self.largest is None) and model.size() >= (self.largest.size() if self.largest else 1):
            self.largest, self._last_look = model, {}
            model.hold()
        self.was_set |= effect in (Effect.LOADS, Effect.ASSIGNS)
        if sets_up:
            self._restorer.undo(model)
            return False
        # An assignment before any env step may still be setting up, as with pretrained weights after a trial run.
        self._assignments += effect is Effect.ASSIGNS
        may_be_learning = self._watch.steps or self._assignments > _MOST_TO_SET_UP
        if effect is Effect.TRAINS or (effect is Effect.ASSIGNS and may_be_learning):
            return True
        self._restorer.before_use(model)
        if model.has_acted and not self.has_acted:
            self.has_acted, self._watch.pause_at = True, 0
        return False

    def sees_a_change(self) -> bool:
        """After an env step. The looks grow rarer, as each copies the weights."""
        if self.largest is None or not self.has_acted:
            return False
        if not self._looked_at:  # the program may have loaded weights of its own since it acted
            self._restorer.load_again()
        if self._watch.steps - self._looked_at < min(self._looked_at, self._save_every or self._looked_at):
            return False
        self._looked_at = self._watch.steps
        return self.has_changed()

    def has_changed(self) -> bool:
        """Since the last look. Evolution strategies, for one, change torch's parameters with no optimizer."""
        assert self.largest is not None
        try:
            weights = self.largest.adapter()
            arrays, slots = weights.get(policy_only=True), weights.slots()
        except CheckpointError:  # which the first update will report, if one comes
            return False
        before, self._last_look = self._last_look, {name: arrays[name] for name in arrays if slots[name].trainable}
        return any(name in arrays and not np.array_equal(before[name], arrays[name]) for name in before)
