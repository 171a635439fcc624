"""Where a Ray ``Checkpoint`` or ``Result`` lies. Ray is not imported: whoever has such an object has done that."""

from __future__ import annotations

from ..errors import CheckpointError

# Ray keeps a path without its scheme, beside one of pyarrow's file systems. These are their names.
_SCHEMES = {"local": "", "s3": "s3://", "gcs": "gs://", "abfs": "abfs://", "hdfs": "hdfs://"}


def location(value: object) -> str | None:
    """The path or URL of a checkpoint of Ray's, or of the last one in a result. None for anything else."""
    if _is_rays(value, "TrainingResult", "_TrainingResult", "Result"):
        value = getattr(value, "checkpoint", None)
        if value is None:
            raise CheckpointError("this result of Ray's has no checkpoint; have the trial save one")
    if not _is_rays(value, "Checkpoint"):
        return None
    path = getattr(value, "path", None)
    if not isinstance(path, str):
        raise CheckpointError("this checkpoint of Ray's is only in memory; pass what its to_directory() returns")
    system = getattr(value, "filesystem", None)  # before Ray 2.7 there is none, and the path is a URL
    if system is None or "://" in path:
        return path
    if system.type_name in _SCHEMES:
        return _SCHEMES[system.type_name] + path
    wrapped = getattr(getattr(system, "handler", None), "fs", None)  # one of fsspec's
    if wrapped is None:
        raise CheckpointError(f"{path} is on a file system that has no URL; pass what its to_directory() returns")
    return str(wrapped.unstrip_protocol(path))


def _is_rays(value: object, *names: str) -> bool:
    return any(kind.__module__.startswith("ray.") and kind.__name__ in names for kind in type(value).__mro__)
