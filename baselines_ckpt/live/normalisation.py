"""VecNormalize's running statistics, which a policy needs as much as its weights."""

from __future__ import annotations

import weakref
from typing import Any

from ..checkpoint import plain_name

# Saved under the names that use_tf=True gives them, so that either kind loads into the other.
_ATTRIBUTES = {"mean": "mean", "std": "var", "count": "count"}

_mirrors: weakref.WeakSet[Any] = weakref.WeakSet()


def find(env: Any) -> Any:
    """The VecNormalize among an env's wrappers, or None."""
    # Wrappers forward unknown attributes, so only an object's own ones tell which it is.
    while env is not None and "ob_rms" not in getattr(env, "__dict__", {}):
        env = getattr(env, "__dict__", {}).get("venv")
    return env


def _statistics(normaliser: Any, in_graph: bool) -> dict[str, Any]:
    found = {scope: getattr(normaliser, scope, None) for scope in ("ob_rms", "ret_rms")}
    return {scope: rms for scope, rms in found.items() if rms is not None and hasattr(rms, "sess") == in_graph}


def attributes(normaliser: Any, session: Any) -> dict[str, tuple[Any, str]]:
    """For statistics outside this session: the object and attribute behind each saved name."""
    elsewhere = {scope: rms for scope, rms in _statistics(normaliser, True).items() if rms.sess is not session}
    return {
        f"{scope}/{name}": (rms, attribute)
        for scope, rms in {**_statistics(normaliser, False), **elsewhere}.items()
        for name, attribute in _ATTRIBUTES.items()
    }


def variable_names(normaliser: Any, session: Any) -> set[str]:
    """For statistics inside this session: the names of their variables."""
    inside = [rms for rms in _statistics(normaliser, True).values() if rms.sess is session]
    _mirrors.update(inside)
    return {plain_name(variable.name) for rms in inside for variable in (rms._mean, rms._var, rms._count)}


def watch(rms: Any) -> None:
    """Remember a TfRunningMeanStd for ``refresh``."""
    _mirrors.add(rms)


def refresh(session: Any) -> None:
    """Update the NumPy copies of loaded statistics; the env's next step would write the stale ones back."""
    for rms in list(_mirrors):
        if rms.sess is session:
            rms._set_mean_var_count()
