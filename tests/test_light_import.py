"""The package loads its parts when they are used, and leaves Python's import alone until old code needs it."""

import ast
import json

import pytest

import baselines_ckpt
from baselines_ckpt.compat.stack import LEGACY

from .support import ROOT, python

SAVE = ROOT / "tests" / "data" / "export" / "cartpole.joblib"
COMMANDS = [["inspect", str(SAVE)], ["diff", str(SAVE), str(SAVE)], ["convert", str(SAVE), "copy.safetensors"]]
HEAVY = {"tensorflow", "gym", "gymnasium", "torch", "ray", "onnx", "onnxruntime", "wrapt", "baselines"}
REPORT = """
import builtins, json, sys
print(json.dumps([sorted(sys.modules), builtins.__import__.__class__ is len.__class__]))
"""


def after(script, **options):
    """The modules that are loaded, and whether `__import__` is still Python's own."""
    modules, is_stock = json.loads(python("-c", script + REPORT, **options).stdout.splitlines()[-1])
    return set(modules), is_stock


def ours(modules):
    return {name.partition(".")[2] for name in modules if name.startswith("baselines_ckpt.")}


def test_the_import_loads_only_what_waits_for_baselines():
    modules, is_stock = after("import baselines_ckpt, importlib.util; dir(baselines_ckpt)")
    assert ours(modules) == {"_version", "compat", "compat.loading", "compat.stack"}
    assert is_stock and not modules & {"numpy", *HEAVY}


def test_no_public_name_touches_pythons_import():
    modules, is_stock = after("from baselines_ckpt import *")
    assert is_stock and "shim" not in ours(modules)


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
def test_a_command_loads_only_itself(words, tmp_path):
    modules, is_stock = after(f"from baselines_ckpt.cli import main; assert main({words}) == 0", cwd=tmp_path)
    commands = {f"cli.{name}" for name in ("convert", "inspect", "diff", "evaluate", "exec")}
    assert ours(modules) & commands == {f"cli.{words[0]}"}
    assert not ours(modules) & {"shim", "training", "tools.evaluation", "compat.hooks"}
    assert is_stock and not modules & HEAVY


def test_type_checkers_and_dir_see_every_name_where_it_is_loaded_from():
    tree = ast.parse((ROOT / "baselines_ckpt" / "__init__.py").read_text(encoding="utf-8"))
    block = next(node for node in tree.body if isinstance(node, ast.If))
    assert {line.module: [each.name for each in line.names] for line in block.body} == baselines_ckpt._NAMES_BY_MODULE
    lazy = {name for names in baselines_ckpt._NAMES_BY_MODULE.values() for name in names}
    assert lazy | {"__version__"} == set(baselines_ckpt.__all__) <= set(dir(baselines_ckpt))


def test_submodules_are_attributes():
    python("-c", "import baselines_ckpt as b; b.compat.adopt, b.compat.imports, b.errors.NoWeights, b.shim.install")
    assert not any(hasattr(baselines_ckpt, name) for name in ("missing", "__main__", "a.b", ""))


@pytest.fixture
def bare_baselines(tmp_path):
    """Only the name of the package matters to the hook."""
    (tmp_path / "baselines").mkdir()
    (tmp_path / "baselines" / "__init__.py").touch()
    return tmp_path


@pytest.mark.parametrize("order", ["baselines_ckpt, baselines", "baselines, baselines_ckpt"])
def test_importing_baselines_installs_the_hooks(order, bare_baselines):
    modules, is_stock = after(f"import {order}", cwd=bare_baselines)
    assert "shim" in ours(modules) and is_stock == LEGACY


def test_looking_for_baselines_does_not(bare_baselines):
    script = "import baselines_ckpt, importlib.util; assert importlib.util.find_spec('baselines')"
    modules, is_stock = after(script, cwd=bare_baselines)
    assert "shim" not in ours(modules) and is_stock


def test_adoption_needs_no_baselines():
    modules, is_stock = after("import baselines_ckpt; baselines_ckpt.compat.adopt('my_lab')")
    assert "shim" not in ours(modules) and is_stock == LEGACY
