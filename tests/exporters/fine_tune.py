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


def main():
    everything = records.everything()
    for name in NAMES:
        record = everything[name]
        module = fine_tuned(baselines_ckpt.to_torch(records.ours(record)))
        outputs = records.play(runners.torch_module(module), record["inputs"], record["state_size"])
        baselines_ckpt.save(module, path_of(name), metadata={"outputs": outputs})


if __name__ == "__main__":
    main()
