"""The folder that `compat.workers` puts on the PYTHONPATH of child processes. It must hold nothing else."""
