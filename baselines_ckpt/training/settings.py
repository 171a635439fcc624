"""What a training run is asked to do."""

from __future__ import annotations

from .. import formats
from ..checkpoint import PathLike
from ..errors import CheckpointError
from ..snapshots import whole_number
from ..storage import files

#: Each setting that makes no sense without another.
NEEDS = {
    "save_every": "save_path",
    "resume": "save_path",
    "keep_last": "save_every",
    "keep_best": "save_every",
    "normalize": "load_path",
}


class Settings:
    """``Run`` documents them."""

    def __init__(
        self,
        save_path: PathLike | None,
        save_every: int | None = None,
        keep_last: int | None = None,
        keep_best: int | None = None,
        resume: bool = False,
        save_format: str | None = None,
        policy_only: bool = False,
        *,
        total_timesteps: int | None = None,
        load_path: PathLike | None = None,
        normalize: PathLike | None = None,
    ) -> None:
        self.save_path = _anchored(save_path)
        self.save_every = _count("save_every", save_every, least=1)
        self.keep_last = _count("keep_last", keep_last)
        self.keep_best = _count("keep_best", keep_best)
        self.resume = resume
        self.save_format = formats.known_format(save_format)
        self.policy_only = policy_only
        self.total_timesteps = _count("total_timesteps", total_timesteps, least=1)
        self.load_path = _anchored(load_path)
        self.normalize = _anchored(normalize)
        for name, needed in NEEDS.items():
            if getattr(self, name) and not getattr(self, needed):
                raise CheckpointError(f"{name} needs {needed}; add it")
        #: The id under which a loop of the program's own has saved before a ``learn`` began, as in pretraining.
        self._prelude: str | None = None

    def _keywords(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _anchored(path: PathLike | None) -> str | None:
    """Absolute, because a script may change its folder before it trains."""
    return None if path is None else files.anchored(files.expanded(path))


def _count(name: str, value: int | None, least: int = 0) -> int | None:
    return None if value is None else whole_number(name, value, least=least)
