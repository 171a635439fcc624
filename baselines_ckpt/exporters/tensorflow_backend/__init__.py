"""Translate a policy to a graph that TensorFlow 1.15 and 2 both run.

graph        the layers and the head as TensorFlow's operations, over constants or over variables
frozen       a frozen graph and a SavedModel, whose weights are constants
binding      which of a save's variables each of a policy's arrays was taken from
meta_graph   the ``.meta`` of a converted checkpoint, whose weights are its variables
"""

from .frozen import check_saved_model_folder, write_frozen_graph, write_saved_model
from .graph import EXTRA

__all__ = ["EXTRA", "check_saved_model_folder", "write_frozen_graph", "write_saved_model"]
