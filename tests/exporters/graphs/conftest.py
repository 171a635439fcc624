import warnings

import pytest


@pytest.fixture
def session():
    tf = pytest.importorskip("tensorflow").compat.v1
    with tf.Graph().as_default(), tf.Session() as session, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "assuming that")
        tf.set_random_seed(0)
        yield session
