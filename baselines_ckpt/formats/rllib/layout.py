"""Where the files of an RLlib checkpoint are. RLlib has had three layouts:

- up to Ray 2.0, one file, ``checkpoint-N``, with a second pickle inside it;
- on the old API stack, ``policies/ID/policy_state.*``;
- on the new API stack, ``learner_group/learner/rl_module/ID/module_state.*``.
"""

from __future__ import annotations

import re
from os.path import basename, dirname, splitext

from ...storage import files
from ...storage.files import join
from ..parts import lfs
from ..parts.source import Source

MSGPACK_SUFFIXES = (".msgpack", ".msgpck")
MODULES = ("learner_group", "learner", "rl_module")
_SUFFIXES = (".pkl", *MSGPACK_SUFFIXES, ".pt")  # Ray 2.38's module_state.pt is a pickle of arrays, and no torch file
_POLICY_STEMS = ("policy_state", "module_state")
_MARKERS = ("rllib_checkpoint.json", "class_and_ctor_args.pkl")
_NUMBERED = re.compile(r"checkpoint-\d+")
# How a pickled dict starts, up to its first key. A single file's first value is a byte string.
_FIRST_KEY = rb"(?s)\x80.(?:\x95.{8})?\}(?:\x94|q.)\(?(?:\x8c.|X.{4})"
_SINGLE_FILE = re.compile(_FIRST_KEY + rb"(?:worker|evaluator)(?:\x94|q.)[BC\x8e]")
_POLICY_STATE = re.compile(_FIRST_KEY + rb"weights(?:\x94|q.)[]}]")


def recognises(source: Source) -> bool:
    if not source.head and files.is_folder(source.path):
        return claims(source.path)
    return _is_single_file(source.path, source.head) or _is_state_file(source.path)


def claims(folder: str) -> bool:
    """Whether this is the folder of an RLlib checkpoint or of one of its policies."""
    try:
        return bool(policy_files(files.absolute(folder)) or single_files(folder))
    except OSError:
        return False  # whoever opens it next gives the reason


def stem(file: str) -> str:
    return splitext(basename(file))[0]


def is_single_file(path: str) -> bool:
    return files.is_file(path) and _is_single_file(path, files.head(path))


def _is_single_file(path: str, head: bytes) -> bool:
    # The order of a dict's keys was arbitrary before Python 3.6, but Tune's companion file is as good a sign.
    return bool(_SINGLE_FILE.match(head)) or files.is_file(path + ".tune_metadata")


def _is_state_file(file: str) -> bool:
    if basename(file) in _MARKERS:
        return True
    suffix = splitext(file)[1]
    if stem(file) not in (*_POLICY_STEMS, "algorithm_state") or suffix not in _SUFFIXES:
        return False
    # Anyone may call a pickle policy_state.pkl, so that name needs a second sign.
    marked = any(files.is_file(join(dirname(file), marker)) for marker in _MARKERS)
    if suffix == ".pt":
        return marked and not files.head(file).startswith(b"PK")
    if marked or suffix != ".pkl":
        return True
    head = files.head(file)
    return bool(_POLICY_STATE.match(head)) or lfs.is_pointer(head)


def single_files(folder: str) -> list[str]:
    numbered = [join(folder, name) for name in files.names_in(folder) if _NUMBERED.fullmatch(name)]
    return [file for file in numbered if is_single_file(file)]


def state_file(folder: str, *stems: str) -> str | None:
    for name in stems:
        for suffix in _SUFFIXES:
            file = join(folder, name + suffix)
            if files.is_file(file):
                return file
    return None


def states_below(folder: str, *stems: str) -> dict[str, str]:
    """The state file in each of a folder's children, by the child's name."""
    found = {}
    if files.is_folder(folder):
        for child in files.names_in(folder):
            file = state_file(join(folder, child), *stems)
            if file:
                found[child] = file
    return found


def policy_files(folder: str) -> dict[str, str]:
    """The state file of each policy, from any folder between a checkpoint's top and a policy's own."""
    holders = [join(folder, "policies")]
    for depth in range(len(MODULES)):
        holders.append(join(folder, *MODULES[depth:]))
    own = state_file(folder, *_POLICY_STEMS)
    if own or basename(folder) == "policies":  # a module of modules has an empty state of its own
        holders.append(folder)
    for holder in holders:
        by_policy = states_below(holder, *_POLICY_STEMS)
        if by_policy and _is_state_file(next(iter(by_policy.values()))):
            return by_policy
    if own and _is_state_file(own):
        return {basename(folder): own}
    return {}


def top_of_module(module_folder: str) -> str | None:
    """On the new API stack, the folder of the checkpoint that a module lies in, unless it was taken out."""
    top = dirname(module_folder)
    for name in reversed(MODULES):
        if basename(top) != name:
            return None
        top = dirname(top)
    return top


def pipeline_folder(top: str) -> str | None:
    """On the new API stack, the folder of the connectors between the env and the modules."""
    for folder in (join(top, "env_runner", "env_to_module_connector"), join(top, "env_to_module_connector")):
        if files.is_folder(folder):
            return folder
    return None
