"""Write what torch makes of some policies, so that the way back to Baselines can be checked where torch is absent.

python -m tests.exporters.fine_tune
"""

import zlib

import numpy as np

import baselines_ckpt

from . import records, runners

FOLDER = records.FOLDER / "torch"
NAMES = [
    "a2c lstm",
    "lstm layer norm acer",
    "ppo2 gaussian copy VecNormalize",
    "trpo_mpi gaussian normalised",
    "conv_only other strides",
    "deepq layer norm",
    "ddpg",
]
HER_INPUTS = np.split(records.observations([8], "float32")[0], [4, 6], axis=1)


def fine_tuned(module):
    """Move every parameter by an amount that its layer's name and its own decide."""
    import torch

    for name, parameter in module.named_parameters():
        own_name = "logstd" if name.endswith("logstd") else ".".join(name.split(".")[-2:])
        noise = np.random.RandomState(zlib.crc32(own_name.encode())).normal(size=parameter.shape)
        parameter.data += torch.from_numpy(0.2 * noise / np.sqrt(parameter[0].numel())).float()
    return module


def path_of(name):
    return FOLDER / (name.replace(" ", "_") + ".safetensors")


def her():
    """An agent with observations of 4 numbers, goals of 2 and actions of 3."""
    shapes = {}
    for scope, size in (("o_stats", 4), ("g_stats", 2)):
        shapes.update({f"ddpg/{scope}/{name}": [size] for name in ("sum", "sumsq", "mean", "std")})
        shapes[f"ddpg/{scope}/count"] = [1]
    for scope, widths in (("pi", [6, 8, 8, 3]), ("Q", [9, 8, 8, 1])):
        for layer in range(3):
            shapes[f"ddpg/main/{scope}/_{layer}/kernel"] = widths[layer : layer + 2]
            shapes[f"ddpg/main/{scope}/_{layer}/bias"] = [widths[layer + 1]]
    return baselines_ckpt.Checkpoint({name: array.astype("float32") for name, array in records.weights(shapes).items()})


def main():
    module = fine_tuned(baselines_ckpt.to_torch(her()))
    outputs = runners.torch_module(module)(**dict(zip(["observation", "achieved_goal", "desired_goal"], HER_INPUTS)))
    baselines_ckpt.save(module, path_of("her"), metadata={"outputs": outputs})

    everything = records.everything()
    for name in NAMES:
        record = everything[name]
        module = fine_tuned(baselines_ckpt.to_torch(records.ours(record)))
        outputs = records.play(runners.torch_module(module), record["inputs"], record["state_size"])
        baselines_ckpt.save(module, path_of(name), metadata={"outputs": outputs})


if __name__ == "__main__":
    main()
