"""Translate a policy to a graph that TensorFlow 1.15 and 2 both run.

graph                 the operations in TensorFlow, over constants or over variables
frozen, saved_model   the two targets, whose weights are constants
binding               which of a save's variables each of a policy's arrays was taken from
meta_graph            the ``.meta`` of a converted checkpoint, whose weights are its variables
"""
