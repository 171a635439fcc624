"""An exported policy as a function from NumPy inputs to a dict of NumPy outputs, run by its real consumer."""

import pytest

import baselines_ckpt


def onnx_file(path):
    session = pytest.importorskip("onnxruntime").InferenceSession(str(path), providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda **inputs: dict(zip(names, session.run(names, inputs)))


def torch_module(module):
    torch = pytest.importorskip("torch")

    def step(**inputs):
        outputs = module(*map(torch.from_numpy, inputs.values()))
        return {name: tensor.detach().numpy() for name, tensor in outputs.items()}

    return step


def onnx(source, folder, **options):
    library = pytest.importorskip("onnx")
    path = baselines_ckpt.export(source, folder / "policy.onnx", **options)
    library.checker.check_model(path, full_check=True)
    return onnx_file(path)


def torch(source, folder, **options):
    pytest.importorskip("torch")
    return torch_module(baselines_ckpt.to_torch(source, **options))


def pt2(source, folder, **options):
    library = pytest.importorskip("torch")
    return torch_module(library.export.load(baselines_ckpt.export(source, folder / "policy.pt2", **options)).module())
