"""A policy that is not recognised, taken as the TensorFlow graph that it is.

acting      which tensors of a graph act, and how
record      the acting part of a live graph, to and from the JSON that a save keeps
sources     the graph of a save: that record, a ``.meta``, a SavedModel or a frozen graph
ends        which tensors act in a graph that does not say, among the ``candidates`` that a ``survey`` finds
freezing    the acting part alone, with its weights and feeds as constants
draws       the likeliest outcome in the place of each random draw
choice      the distribution that the action is taken from
policy      the result: a GraphPolicy, which ``exporters.graphs`` builds

All of them edit ``nodes`` as plain data, once ``functions`` are inlined. TensorFlow gets a graph only from ``guard``.
"""
