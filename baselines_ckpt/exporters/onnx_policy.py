"""A policy as an ONNX model, run by onnxruntime. Every policy has this form, recognised or not, and an export is it."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

import numpy as np

from ..errors import CheckpointError, printable
from ..formats.parts.buffers import PARSE_ERRORS
from ..network.description.heads import Port
from ..spaces import MAX_SIZE, Dict
from ..storage import files
from . import onnx_description
from .onnx_session import Session

# A model opens with its version, and then names its producer.
_ANY_MODEL, _OUR_MODEL = rb"\x08[\x01-\x7f][\x12-\x7f]", rb"\x08[\x01-\x7f]\x12\x0ebaselines_ckpt"
_FLOATS = {"float": "float32", "double": "float64"}


def is_onnx(path: str) -> bool:
    try:
        pattern = _ANY_MODEL if path.lower().endswith(".onnx") else _OUR_MODEL
        return files.is_file(path) and re.match(pattern, files.head(path)) is not None
    except OSError:  # whoever reads it as a save says why
        return False


def read(path: str) -> OnnxPolicy:
    try:
        return OnnxPolicy(bytes(files.read(path)), path)
    except OSError as error:
        raise CheckpointError(f"cannot read {path}: {error.strerror}") from error


class OnnxPolicy:
    """``path`` is that of the file or of the save, for messages."""

    def __init__(self, content: bytes, path: str | None) -> None:
        self.content, self.path = content, path
        try:
            self._session = Session(content)
            about = self._session.loaded.get_modelmeta()
            self.description = onnx_description.parse(about.custom_metadata_map)
            self.inputs = [_port(each) for each in self._session.loaded.get_inputs()]
            self.outputs = [_port(each) for each in self._session.loaded.get_outputs()]
            self._check_ports()
            lines = about.description.splitlines()
        except CheckpointError as error:
            raise self._failure(str(error)) from error
        except PARSE_ERRORS as error:
            raise self._failure(f"it is damaged ({str(error)[:80]!a}); export it again") from error
        start = onnx_description.ASSUMES
        self.assumptions = tuple(printable(line[len(start) :]) for line in lines if line.startswith(start))

    def __reduce__(self) -> tuple[object, ...]:
        return OnnxPolicy, (self.content, self.path)

    @property
    def observation_inputs(self) -> list[Port]:
        space = self.description.observation_space
        if isinstance(space, Dict):
            return [port for port in self.inputs if port.name in space.parts]
        others = ["action_mask", *(["state", "mask"] if self.output("next_state") else [])]
        return [port for port in self.inputs if port.name not in others]

    @property
    def takes_dict(self) -> bool:
        names = [port.name for port in self.observation_inputs]
        return names != ["obs"] or isinstance(self.description.observation_space, Dict)

    @property
    def obs_shape(self) -> tuple[int, ...]:
        """A dict has none."""
        return () if self.takes_dict else self.observation_inputs[0].shape

    @property
    def state(self) -> Port | None:
        """None unless the policy is recurrent."""
        return self.input("state")

    def input(self, name: str) -> Port | None:
        """One that is no part of the observation."""
        return next((port for port in self.inputs if port.name == name and port not in self.observation_inputs), None)

    def output(self, name: str) -> Port | None:
        return next((port for port in self.outputs if port.name == name), None)

    def run(self, names: Sequence[str], feed: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        try:
            return dict(zip(names, self._session.run(names, feed)))
        except CheckpointError as error:
            raise self._failure(str(error)) from error

    def _check_ports(self) -> None:
        if self.output("action") is None or not self.observation_inputs:
            names = ", ".join(ascii(port.name) for port in self.outputs[:8])
            raise CheckpointError(f"it gives {names}, and no 'action' for an observation; export its save instead")

    def _failure(self, reason: str) -> CheckpointError:
        return CheckpointError(f"cannot run {self.path or 'this policy'}: {reason}")


def _port(declared: Any) -> Port:
    kind = re.fullmatch(r"tensor\((float|double|bool|u?int\d+|float16)\)", declared.type)
    shape = tuple(declared.shape[1:])
    if kind is None or not all(isinstance(size, int) and size > 0 for size in shape):
        raise CheckpointError(f"{declared.name!a} is not a batch of arrays of one shape; export its save instead")
    if np.prod(shape, dtype=float) > MAX_SIZE:
        raise CheckpointError(f"{declared.name!a} has more than {MAX_SIZE:,} numbers, which is the limit")
    return Port(declared.name, _FLOATS.get(kind[1], kind[1]), shape)
