"""A mistyped attribute fails mypy. It would not if the object were an ``Any``, as all from an untyped library are."""

import shutil

import pytest

from .support import ROOT, python

pytest.importorskip("mypy")

# For each kind of object: a file of the package, an expression in it, and the attribute that is used there.
# If the source has moved on, point the row at any other use of such an object.
USES = {
    "session": ("live/tensorflow.py", "self._session", "run"),
    "variable": ("live/tensorflow.py", "variable", "initializer"),
    "torch model": ("live/torch.py", "self._module", "load_state_dict"),
    "RLlib model": ("live/rllib/algorithm.py", "self._algorithm", "iteration"),
    "Baselines model": ("shim/algorithms/model_parts.py", "model", "act_model"),
    "layer": ("network/description/layers.py", "layer", "layers"),
}


@pytest.fixture(scope="module")
def mypy_errors(tmp_path_factory):
    """The lines that mypy prints for a copy of the package with all the typos in it."""
    copy = tmp_path_factory.mktemp("typos")
    package = copy / "baselines_ckpt"
    shutil.copytree(ROOT / "baselines_ckpt", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", copy)
    for file, owner, attribute in USES.values():
        source = (package / file).read_text(encoding="utf-8")
        use = f"{owner}.{attribute}"
        assert use in source, f"{file} no longer has {use}"
        (package / file).write_text(source.replace(use, f"{use}_typo"), encoding="utf-8")
    # Without the installed libraries' own types, only ours can catch a typo.
    return python("-m", "mypy", "--no-site-packages", cwd=copy, check=False).stdout.splitlines()


@pytest.mark.parametrize("kind", USES)
def test_a_typo_in_an_attribute_fails_mypy(mypy_errors, kind):
    file, _, attribute = USES[kind]
    errors_in_file = [line for line in mypy_errors if line.startswith(f"baselines_ckpt/{file}:")]
    assert any(f'has no attribute "{attribute}_typo"' in line for line in errors_in_file), mypy_errors
