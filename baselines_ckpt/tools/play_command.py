"""The command that plays a save, from its record of the run.

``baselines.run`` evaluates the values of its flags, and a save may be a stranger's. So only plain names, literals and
TensorFlow's activations get into the command.
"""

from __future__ import annotations

import re
import shlex

from ..run_record import RunRecord, shown

_ON_THE_COMMAND_LINE = ("ppo2", "a2c", "acer", "acktr", "deepq", "trpo_mpi", "ddpg", "her")
_ACTIVATION = re.compile(r"tf\.nn\.(tanh|relu|relu6|elu|selu|sigmoid|softplus|leaky_relu)")
_POLICIES_OF_PYPI = {"CnnPolicy": "cnn", "LstmPolicy": "cnn_lstm", "LnLstmPolicy": "cnn_lnlstm"}


def play_command(run: RunRecord, path: str) -> str | None:
    """None if no flags can build the run's env and network."""
    if run.env is None or run.algorithm not in _ON_THE_COMMAND_LINE:
        return None
    flags = {"alg": run.algorithm, "env": run.env, "num_env": "1"}
    if run.env_type is not None:
        flags["env_type"] = run.env_type
    if run.algorithm == "ppo2":
        # A recurrent network needs an env for each minibatch, and is unrolled over nsteps as it is built.
        flags.update(nminibatches="1", nsteps="1")
    for name, value in run.network.items():
        if name == "policy":  # 0.1.5's driver picks the class by --network
            flags["network"] = _POLICIES_OF_PYPI.get(shown(value), "mlp")
        elif name.isidentifier() and not name.endswith("_path") and _can_be_typed(value):
            flags[name] = shown(value)
        else:
            return None
    flags.update(num_timesteps="0", load_path=path)
    typed = [f"--{name}={shlex.quote(value)}" for name, value in flags.items()]
    return " ".join(["python -m baselines_ckpt.run", *typed, "--play"])


def _can_be_typed(value: object) -> bool:
    if isinstance(value, dict):
        return list(value) == ["python"] and _ACTIVATION.fullmatch(shown(value)) is not None
    if isinstance(value, list):
        return all(not isinstance(item, dict) and _can_be_typed(item) for item in value)
    return True
