"""A Ray that stays on this machine, for the RLlib example, tests and benchmark. baselines_ckpt does not need it."""

import contextlib
import os
import socket
from unittest import mock


def _free_port(*_):
    # Ray 2.6 tries out ports on every interface.
    with socket.socket() as trial:
        trial.bind(("127.0.0.1", 0))
        return trial.getsockname()[1]


@contextlib.contextmanager
def local_ray(num_cpus=1):
    """Start Ray on loopback, without its dashboard, usage statistics or cloud probes, and shut it down afterwards."""
    # Without this switch, which works on Linux too, Ray finds its own address by aiming a socket at a public DNS
    # server and listens on every interface. Ray's processes read it from the environment as they import Ray.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # never start a second Ray with the default settings
    import ray
    from ray._private import node, ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = False  # in case this process had imported Ray already
    try:
        # Even with the dashboard and the statistics off, the dashboard's process would start and ask the cloud
        # metadata addresses where it is running. So would the detection of TPUs, on a machine that has one.
        with mock.patch.multiple(node.Node, start_api_server=mock.DEFAULT, _get_unused_port=_free_port):
            ray.init(
                address="local",
                include_dashboard=False,
                num_cpus=num_cpus,
                num_gpus=0,
                resources={"TPU": 0},
                object_store_memory=200 << 20,
                log_to_driver=False,
                logging_level="ERROR",
            )
        yield
    finally:
        ray.shutdown()
