"""Both stacks build the networks that stock Baselines builds on TensorFlow 1.15, so saves move between them."""

import functools
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

from ..support import python

pytest.importorskip("tensorflow")

EXPECTED = {path.stem: json.loads(path.read_text()) for path in (Path(__file__).parent / "expected").glob("*.json")}


@functools.lru_cache(maxsize=None)
def trained(edition):
    with tempfile.TemporaryDirectory() as folder:
        python("-m", "tests.compat.cases", Path(folder, "found.json"), master=edition == "master")
        return json.loads(Path(folder, "found.json").read_text())


@pytest.mark.parametrize(
    "edition, case",
    [("pypi", case) for case in EXPECTED["pypi"]]
    + [pytest.param("master", case, marks=pytest.mark.master) for case in EXPECTED["master"]],
)
def test_trains_with_the_variables_and_outputs_of_tensorflow_1(edition, case):
    if case.startswith(("ppo1", "gail")):
        pytest.importorskip("mpi4py")
    found, expected = trained(edition)[case], EXPECTED[edition][case]
    assert "error" not in found, found["error"]
    assert found["variables"] == expected["variables"]
    np.testing.assert_allclose(found["output"], expected["output"], rtol=1e-4, atol=1e-5)
