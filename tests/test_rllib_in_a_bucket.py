"""A Tune experiment whose storage is a bucket."""

import os

from baselines_ckpt import read
from baselines_ckpt.rllib import snapshot_callback, trial_snapshots

from .buckets import bucket, s3  # noqa: F401
from .ray_support import current_only, ppo, running
from .support import assert_same


@current_only
def test_the_snapshots_of_a_trial_reach_the_bucket(s3, bucket):  # noqa: F811
    from pyarrow import fs
    from ray import tune

    # Given only the URL, pyarrow would ask Amazon for the bucket's region.
    storage = fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1")
    run = tune.RunConfig(
        name="sweep",
        storage_path=bucket[len("s3://") :],
        storage_filesystem=storage,
        stop={"training_iteration": 3},
        verbose=0,
    )
    config = ppo("new", runners=1).callbacks(snapshot_callback(None, 2))
    with running(num_cpus=2):  # after the server, so that its workers know of it
        results = tune.Tuner("PPO", param_space=config, run_config=run).fit()

    assert not results.errors
    for experiment in (results, f"{bucket}/sweep"):
        ((trial, snapshots),) = trial_snapshots(experiment).items()
        assert [snapshot.step for snapshot in snapshots] == [2, 3]
    assert sum(key.startswith(f"sweep/{trial}/snapshots/") for key in s3.objects(bucket)) == 2
    assert_same(read(results[0]), read(snapshots.latest()))
    assert not os.listdir()
