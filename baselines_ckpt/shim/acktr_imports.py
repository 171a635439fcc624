"""Let the acktr of before September 2018 be imported.

It has an argument named ``async``, which is a keyword since Python 3.7, and 0.1.5's looks for its filters in vain.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import re
import sys
from types import CodeType, ModuleType
from typing import Any, Callable

from ..compat import loading

_AS_A_NAME = re.compile(r"\basync\b(?!\s+(?:def|for|with)\b)")
_FILTERS = "baselines.common.filters"


def install() -> None:
    loading.around_import(_mended, lambda name: name.startswith("baselines.acktr."))


def _mended(execute: loading.Execute, module: ModuleType) -> None:
    loader: Any = module.__loader__
    if hasattr(loader, "get_source"):
        loader.get_code = functools.partial(_code, loader, loader.get_code)
    if module.__name__ == "baselines.acktr.acktr_cont" and not importlib.util.find_spec(_FILTERS):
        with contextlib.suppress(ImportError):
            sys.modules[_FILTERS] = importlib.import_module("baselines.acktr.filters")
    execute(module)


def _code(loader: Any, stock: Callable[[str], CodeType], name: str) -> CodeType:
    try:
        return stock(name)
    except SyntaxError:
        source = _AS_A_NAME.sub("async_", loader.get_source(name))
    return compile(source, loader.get_filename(name), "exec", dont_inherit=True)
