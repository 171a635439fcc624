import warnings

import pytest


@pytest.fixture(autouse=True)
def without_notices_of_retirement():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is retired")
        yield
