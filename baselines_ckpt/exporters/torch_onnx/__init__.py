"""Take a policy that is not recognised to torch, by way of its ONNX model.

program                    the model as plain values
module                     the torch module that runs those
operators, layers, sizes   what each operator does
"""

from __future__ import annotations

import contextlib
import io
from typing import TYPE_CHECKING, Callable, Iterator, Mapping

import numpy as np

from ...errors import CheckpointError, require
from ..onnx_policy import OnnxPolicy

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module

    from .module import OnnxModule

_TOLERANCE = 1e-3  # as a share of an output's largest number


def translated(policy: OnnxPolicy) -> OnnxModule:
    """A module that has been seen to agree with onnxruntime."""
    torch = require("torch", extra="torch", purpose="exporting to torch")
    from . import program
    from .module import OnnxModule

    with _refusing(policy, "torch"):
        plain, arrays = program.of(policy)
        module = OnnxModule(plain)
        module.load_state_dict({key: torch.from_numpy(array.copy()) for key, array in arrays.items()})
        _check(module, policy)
    return module


def tensordict_module(policy: OnnxPolicy) -> Module:
    tensordict = require("tensordict.nn", extra="torchrl", purpose="exporting to TorchRL")
    module = translated(policy)
    module.as_tuple = True
    renamed = {} if policy.takes_dict else {"obs": "observation"}
    in_keys = [
        "is_init" if port == policy.input("mask") else renamed.get(port.name, port.name) for port in policy.inputs
    ]
    out_keys = [("next", "state") if port.name == "next_state" else port.name for port in policy.outputs]
    return tensordict.TensorDictModule(module, in_keys=in_keys, out_keys=out_keys)


def serialise(policy: OnnxPolicy) -> bytes:
    """The content of a .pt2 file, which needs only torch."""
    module = translated(policy)
    import torch

    # An example batch of 1 would be taken for a constant.
    example = tuple(torch.from_numpy(array) for array in examples(policy, 2).values())
    with _refusing(policy, "torch.export", "to_torch gives a module that runs it"):
        if any(operator == "Scan" for operator, *_ in module.program["nodes"]):
            raise CheckpointError("its graph takes one row at a time, and such a program would fix the batch's size")
        program = torch.export.export(
            module, example, dynamic_shapes=[tuple({0: torch.export.Dim.DYNAMIC} for _ in example)]
        )
        _check(program.module(), policy)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # which has the paths of this machine, and tells nothing of the network
    file = io.BytesIO()
    torch.export.save(program, file)
    return file.getvalue()


def examples(policy: OnnxPolicy, size: int) -> dict[str, np.ndarray]:
    """A batch of random inputs, which is the same each time."""
    random, feed = np.random.RandomState(size), {}
    for port in policy.inputs:
        shape = (size, *port.shape)
        if port.dtype.startswith("float") and port not in (policy.input("mask"), policy.input("action_mask")):
            feed[port.name] = random.standard_normal(shape).astype(port.dtype)
        else:
            feed[port.name] = random.randint(256 if port.dtype == "uint8" else 2, size=shape).astype(port.dtype)
    return feed


def agree(found: np.ndarray, expected: np.ndarray) -> bool:
    if found.shape != expected.shape or expected.dtype.kind != "f":
        return np.array_equal(found, expected)
    largest = np.abs(expected[np.abs(expected) < 1e7]).max(initial=0.01)  # a masked logit is far larger
    return np.allclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE * largest, equal_nan=True)


def _check(module: Callable[..., Mapping[str, Tensor]], policy: OnnxPolicy) -> None:
    import torch

    for size in 1, 5:
        feed = examples(policy, size)
        expected = policy.run([port.name for port in policy.outputs], feed)
        with torch.no_grad():
            found = module(*(torch.from_numpy(array) for array in feed.values()))
        for name, array in expected.items():
            if not agree(found[name].numpy(), array):
                raise CheckpointError(f"torch computes another {name} than onnxruntime does")


@contextlib.contextmanager
def _refusing(policy: OnnxPolicy, target: str, remedy: str = "it still plays, and exports to ONNX") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # torch's errors have no base of their own
        reason = str(error) if isinstance(error, CheckpointError) else f"{type(error).__name__}: {error}"
        first_line = reason.strip().splitlines()[0][:300]
        raise CheckpointError(
            f"cannot take {policy.path or 'this policy'} to {target}: {first_line}; {remedy}"
        ) from error
