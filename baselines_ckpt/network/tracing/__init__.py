"""A description from a TensorFlow graph, be it a live one or that in a ``.meta``."""
