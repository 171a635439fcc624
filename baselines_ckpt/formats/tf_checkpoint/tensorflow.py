"""Read through TensorFlow the rare kinds of checkpoint that we do not parse."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Mapping

from ...checkpoint import Checkpoint
from ...errors import CheckpointError, require


def read(members: Mapping[str, bytes | memoryview], kind: str, pattern: str = "") -> Checkpoint:
    """``members`` maps suffixes to content, and ``pattern`` matches the suffixes of a V1 checkpoint's shards.

    TensorFlow takes any path for a pattern, so it gets copies, plainly named.
    """
    tf = require("tensorflow", extra="tensorflow", purpose=kind).compat.v1
    with tempfile.TemporaryDirectory() as folder:
        prefix = os.path.join(folder, "model")
        for suffix, content in members.items():
            Path(prefix + suffix).write_bytes(content)
        prefix += pattern
        try:
            dtypes = tf.train.NewCheckpointReader(prefix).get_variable_to_dtype_map()
            left_out = sorted(name for name in dtypes if dtypes[name] in (tf.string, tf.variant, tf.resource))
            names = sorted(set(dtypes) - set(left_out))
            # The reader's own get_tensor cannot join the slices of a V1 variable.
            with tf.Graph().as_default(), tf.Session() as session:
                restore = tf.raw_ops.RestoreV2(
                    prefix=prefix,
                    tensor_names=names,
                    shape_and_slices=[""] * len(names),
                    dtypes=[dtypes[name] for name in names],
                )
                arrays = session.run(restore)
        except (tf.errors.OpError, RuntimeError) as error:
            raise CheckpointError(f"TensorFlow cannot read it ({str(error)[:120]!a}); use another copy") from error
    return Checkpoint(dict(zip(names, arrays)), format="ckpt", left_out=left_out)
