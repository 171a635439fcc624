import pytest

import baselines_ckpt

pytest.importorskip("tensorflow")


@pytest.fixture(autouse=True)
def no_format_chosen():
    yield
    baselines_ckpt.configure()
