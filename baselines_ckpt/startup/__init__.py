"""The folder that is put on the PYTHONPATH of child processes. It must hold nothing else."""
