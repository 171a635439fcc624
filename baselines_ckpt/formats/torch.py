"""State dicts in torch's own file format, read and written through torch.

A file that we write is what ``torch.save`` makes, a zip archive, with two additions that ``torch.load`` passes over:
a member ``baselines_ckpt.json`` with our record, and an archive comment that ends the file with the
CRC-32C of all the bytes before it. Neither is part of the state dict, so neither goes stale when someone
loads, edits and saves it with torch.
"""

from __future__ import annotations

import io
import re
import zipfile
from typing import Any

from ..checkpoint import Checkpoint
from ..errors import CheckpointError
from . import archive, buffers, record, state_dict

_RECORD = "archive/baselines_ckpt.json"  # torch wants every member in one folder, and calls it "archive" in a stream
_SEAL = b"baselines_ckpt crc32c %08x"
_SEAL_SIZE = len(_SEAL % 0)
_ZIP = re.compile(rb"(?s)PK\x03\x04.{26}[^/]*/data\.pkl")
_BEFORE_ZIP = re.compile(rb"(?s)\x80.(\x95.{8})?\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19")  # torch before 1.6


def claims(head: bytes) -> bool:
    return bool(_ZIP.match(head) or _BEFORE_ZIP.match(head))


def decode(data: memoryview, path: str) -> Checkpoint:
    ours = _checked_record(data) if _ZIP.match(data[:512]) else None
    tensors, others = state_dict.flattened(_load(data))
    if not tensors or "" in tensors:
        raise CheckpointError("it holds no named tensors; save a module's state_dict()")
    arrays = {name: state_dict.to_array(name, tensor) for name, tensor in tensors.items()}
    return record.attach(Checkpoint(arrays, format="torch", left_out=others), ours)


def encode(weights: Checkpoint) -> list[Any]:
    tensors = {name: state_dict.to_tensor(name, array) for name, array in weights.items()}
    file = io.BytesIO()
    state_dict.import_torch().save(state_dict.nested(tensors), file)
    with zipfile.ZipFile(file, "a") as container:
        container.writestr(zipfile.ZipInfo(_RECORD), record.encode(weights))
        container.comment = _SEAL % 0
    body = file.getbuffer()[:-_SEAL_SIZE]
    return [body, _SEAL % buffers.crc32c([body])]


def _checked_record(data: memoryview) -> memoryview | None:
    seal = bytes(data[-_SEAL_SIZE:])
    if seal.startswith(_SEAL.partition(b"%")[0]):
        buffers.verify(seal == _SEAL % buffers.crc32c([data[:-_SEAL_SIZE]]))
    return archive.members(data, len(data), only=_RECORD).get(_RECORD)


def _load(data: memoryview) -> Any:
    torch = state_dict.import_torch()
    if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 6):
        raise CheckpointError("torch before 2.6 can run code from a file even with weights_only; upgrade torch")
    try:
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception as error:  # torch reports a bad file with anything from RuntimeError to KeyError
        foreign = re.search(r"GLOBAL ([\w.]+)|TorchScript", str(error))
        if foreign:
            raise CheckpointError(
                f"it holds a whole module or another object ({foreign.group(1) or foreign.group()}), which only "
                "running code from the file can rebuild; where you trust it, open it with "
                "torch.load(path, weights_only=False) and save its state_dict() instead"
            ) from error
        raise CheckpointError(f"torch cannot read it ({str(error)[:120]!a}); use another copy") from error
