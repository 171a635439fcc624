"""Adopt in this process what its parent adopted. Python runs this as it starts, so it may be any Python at all."""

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


def _inherit_adoption():
    # type: () -> None
    parent = json.loads(os.environ.get("BASELINES_CKPT_ADOPTED", "{}"))
    if parent.get("prefix") != sys.prefix:  # another installation of Python, with other libraries
        return
    # The parent may have found the package in its working folder, which is not on the path yet.
    root = os.path.normpath(os.path.join(_HERE, "..", "..", ".."))
    sys.path.append(root)
    try:
        from baselines_ckpt.compat import workers
    finally:
        sys.path.pop()
    workers.inherit_adoption()


if __name__ == "sitecustomize":
    _run_the_sitecustomize_that_this_one_hides()
    _inherit_adoption()
