"""A frozen graph and a SavedModel. Both hold their weights as constants, so each is one file, written atomically."""

from __future__ import annotations

import contextlib
import os
import shutil
from typing import TYPE_CHECKING

from ...errors import CheckpointError
from ...network.operations import Policy
from ...storage import atomic, files
from .graph import PolicyGraph, Weight, placeholders, tensorflow

if TYPE_CHECKING:
    from tensorflow.compat.v1 import MetaGraphDef

_MAX_BYTES = 2_000_000_000
_MODEL_FILE = "saved_model.pb"
#: What else TensorFlow and Keras put into a SavedModel. It would not match a new model file.
_OTHER_MEMBERS = ("saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb", "variables", "assets")


def write_frozen_graph(policy: Policy, path: str, overwrite: bool) -> None:
    if os.path.basename(path) == _MODEL_FILE:
        raise CheckpointError(
            f"TensorFlow would take {path} for a SavedModel; name its folder and add --to savedmodel, "
            "or give the frozen graph another name"
        )
    atomic.write(path, [_frozen(policy).graph_def.SerializeToString()], overwrite=overwrite)


def write_saved_model(policy: Policy, path: str, overwrite: bool) -> None:
    check_saved_model_folder(path, overwrite)
    meta = _frozen(policy)
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    model = SavedModel(saved_model_schema_version=1, meta_graphs=[meta])
    is_new = not files.exists(path)
    try:
        atomic.write(os.path.join(path, _MODEL_FILE), [model.SerializeToString()], overwrite=overwrite)
    except BaseException:
        if is_new:
            with contextlib.suppress(OSError):
                os.rmdir(path)
        raise
    for name in _OTHER_MEMBERS:
        _remove(os.path.join(path, name))


def check_saved_model_folder(path: str, overwrite: bool) -> None:
    """Only a new folder, an empty one or, with ``overwrite``, another SavedModel may become a SavedModel."""
    if not files.exists(path.rstrip("/")):
        return
    if not files.is_folder(path):
        raise CheckpointError(f"{path} is a file, and a SavedModel is a folder; choose another path")
    try:
        names = [name for name in files.names_in(path) if not atomic.LEFTOVER.fullmatch(name)]
    except OSError as error:
        raise CheckpointError(f"cannot write {path}: {error.strerror}; choose another folder") from error
    if _MODEL_FILE in names or "saved_model.pbtxt" in names:
        atomic.check_replaceable(os.path.join(path, _MODEL_FILE))
        if not overwrite:
            raise CheckpointError(f"{path} exists; add --force to replace it")
    elif names:
        raise CheckpointError(f"{path} holds other files and is not a SavedModel; name a new folder")


def _remove(path: str) -> None:
    """What cannot be removed does no harm, since the new model refers to no other file."""
    with contextlib.suppress(OSError, CheckpointError):
        if os.path.islink(path) or files.is_file(path):
            atomic.discard(path)
        elif os.path.isdir(path):
            shutil.rmtree(path)


def _frozen(policy: Policy) -> MetaGraphDef:
    """The graph, tagged for serving and with its signature."""
    tf = tensorflow()
    size = 0

    def constant(name: str) -> Weight:
        nonlocal size
        size += 4 * policy.arrays[name].size
        if size > _MAX_BYTES:
            raise CheckpointError("a TensorFlow graph holds at most 2 GB of weights; convert this save to ckpt")
        return policy.arrays[name]

    with tf.Graph().as_default():
        inputs = placeholders(policy.inputs)
        outputs = PolicyGraph(policy, inputs, constant).outputs
        signature = tf.saved_model.predict_signature_def(inputs, outputs)
        # Without default attributes, older versions of TensorFlow can import it too.
        meta = tf.train.export_meta_graph(strip_default_attrs=True)
    meta.meta_info_def.tags.append(tf.saved_model.SERVING)
    meta.signature_def[tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY].CopyFrom(signature)
    return meta
