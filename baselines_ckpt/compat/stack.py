"""Tell the two stacks apart without importing TensorFlow."""

import importlib.util
import sys

#: Whether this is TensorFlow 1. Its last release is for Python 3.7, and NVIDIA's build of it for 3.8.
LEGACY = sys.version_info < (3, 8) or importlib.util.find_spec("tensorflow_core") is not None
