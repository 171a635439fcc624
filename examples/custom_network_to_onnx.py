"""Convert a network that `baselines-ckpt export` refuses, from the graph in its ckpt. Needs TensorFlow and tf2onnx.

python examples/custom_network_to_onnx.py NAME.ckpt policy.onnx
"""

import sys

import tensorflow.compat.v1 as tf
import tf2onnx

# The collections of the .meta, and their names in the ONNX model. "action" is left out because it is sampled.
INPUTS = {"observation": "obs", "state": "state", "mask": "mask"}
OUTPUTS = {"head": "head", "value": "value", "next_state": "next_state"}


def tensor_names(collections):
    """The ONNX name of each tensor in these collections, by its name in TensorFlow."""
    names = {}
    for collection, onnx_name in collections.items():
        for tensor in tf.get_collection(collection):
            names[tensor.name] = onnx_name
    return names


def free_the_batch(frozen, graph, observation):
    """Baselines fixes the batch size in the input and in each flattening."""
    nodes = {node.name: node for node in frozen.node}
    batch = graph.get_tensor_by_name(observation).shape.as_list()[0]
    for node in frozen.node:
        node.attr.pop("_output_shapes", None)
        if node.name + ":0" == observation:
            node.attr["shape"].shape.dim[0].size = -1
        elif node.op == "Reshape" and nodes[node.input[1]].op == "Const":
            shape = graph.get_tensor_by_name(node.name + ":0").shape.as_list()
            if shape and shape[0] == batch:
                any_batch = tf.make_tensor_proto([-1, *shape[1:]], tf.int32)
                nodes[node.input[1]].attr["value"].tensor.CopyFrom(any_batch)


def main(prefix, destination):
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(prefix + ".meta").restore(session, prefix)
        if any(variable.op.name == "ob_rms/mean" for variable in tf.global_variables()):
            print("VecNormalize is not part of the graph: normalise observations before they go in", file=sys.stderr)
        inputs, outputs = tensor_names(INPUTS), tensor_names(OUTPUTS)
        nodes = [name.partition(":")[0] for name in outputs]
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, nodes)
    if len(inputs) == 1:  # a recurrent network has the number of envs built into its reshapes
        free_the_batch(frozen, session.graph, *inputs)
    tf2onnx.convert.from_graph_def(
        frozen,
        input_names=list(inputs),
        output_names=list(outputs),
        tensors_to_rename={**inputs, **outputs},
        opset=13,
        output_path=destination,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
