"""A policy that is not recognised, taken as the TensorFlow graph that it is.

acting      which tensors of a graph act, and how
record      the acting part of a live graph, to and from the JSON that a save keeps
nodes       a GraphDef's nodes, walked and cut without TensorFlow's help
policy      the result: a GraphPolicy, which ``exporters.graphs`` builds
"""
