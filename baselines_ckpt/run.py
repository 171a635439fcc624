"""``python -m baselines_ckpt.run``: Baselines' own command line, with this package's flags added."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any, Sequence

from .cli import console
from .errors import CheckpointError, require
from .shim import command_line
from .shim.patching import refuse_tf2_branch


def main(argv: Sequence[str]) -> Any:
    """Train as ``baselines.run.main`` does, on any Baselines, and return the model."""
    return _driver().main(list(argv))


@functools.lru_cache(maxsize=None)
def _driver() -> ModuleType:
    spec = importlib.util.find_spec("baselines")
    # A spec without an origin is a bare folder, such as the clone itself seen from its parent.
    if spec is None or not spec.origin or not spec.submodule_search_locations:
        raise CheckpointError(
            "Baselines is not installed; put a clone of github.com/openai/baselines on PYTHONPATH, "
            "or run pip install --no-deps baselines==0.1.5"
        )
    refuse_tf2_branch(spec.submodule_search_locations[0])
    require("tensorflow", extra="baselines", purpose="Baselines")
    name = "baselines.run" if importlib.util.find_spec("baselines.run") else "baselines_ckpt.shim.pypi_driver.main"
    driver: ModuleType = require(name, extra="baselines", purpose="Baselines")
    if not command_line.is_like_stock(driver):
        raise CheckpointError(f"{driver.__file__} is not Baselines' command line; use baselines-ckpt exec -m {name}")
    if name != "baselines.run":
        command_line.hook_driver(driver)
    return driver


def _command() -> int:
    console.quieten_tensorflow()
    main(sys.argv[1:])
    return 0


if __name__ == "__main__":
    sys.exit(console.run(_command))
