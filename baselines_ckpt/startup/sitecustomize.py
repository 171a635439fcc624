"""Take over what the parent has adopted, and its run. Python runs this as it starts, so it may be any Python at all."""

import importlib
import json
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _run_the_sitecustomize_that_this_one_hides():
    # type: () -> None
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]
    this = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


def _inherit(variable, module_name, function_name):
    # type: (str, str, str) -> None
    parent = json.loads(os.environ.get(variable, "{}"))
    if parent.get("prefix") != sys.prefix:  # another installation of Python, with other libraries
        return
    # The parent may have found the package in its working folder, which is not on the path yet.
    sys.path.append(os.path.normpath(os.path.join(_HERE, "..", "..")))
    try:
        module = importlib.import_module(module_name)
    finally:
        sys.path.pop()
    getattr(module, function_name)()


if __name__ == "sitecustomize":
    _run_the_sitecustomize_that_this_one_hides()
    _inherit("BASELINES_CKPT_ADOPTED", "baselines_ckpt.compat.workers", "inherit_adoption")
    _inherit("BASELINES_CKPT_RUN", "baselines_ckpt.training.run", "inherit")
