"""What our commands share with Baselines' own, which writes flags with underscores where they have hyphens."""

from __future__ import annotations

import argparse
import sys
from typing import Any, Sequence


def accept_both_spellings(parser: argparse.ArgumentParser, *, has_keywords: bool = False) -> None:
    """Let every flag of the parser be typed with hyphens or with underscores.

    With `has_keywords`, the flags that it does not know are a function's keywords, and come back with underscores.
    The words are respelled, because a second name for each flag would make its abbreviations ambiguous.
    """
    stock = parser.parse_known_args

    def parse_known_args(args: Sequence[str] | None = None, namespace: Any = None) -> tuple[Any, list[str]]:
        typed = list(sys.argv[1:] if args is None else args)
        known = [flag for action in parser._actions for flag in action.option_strings]
        end = typed.index("--") if "--" in typed else len(typed)
        words = [_respelled(word, known, has_keywords) for word in typed[:end]] + typed[end:]
        parsed, unknown = stock(words, namespace)
        for action in parser._actions:
            if action.nargs == argparse.REMAINDER and getattr(parsed, action.dest):  # another program's own words
                setattr(parsed, action.dest, typed[-len(getattr(parsed, action.dest)) :])
        return parsed, unknown

    vars(parser)["parse_known_args"] = parse_known_args


def _respelled(word: str, known: Sequence[str], has_keywords: bool) -> str:
    flag, equals, value = word.partition("=")
    if not flag.startswith("--") or flag in known:
        return word
    for candidate in sorted(known, key=len):  # the flag itself comes before any that it abbreviates
        if _with_underscores(candidate).startswith(_with_underscores(flag)):
            return candidate[: len(flag)] + equals + value
    return _with_underscores(flag) + equals + value if has_keywords else word


def _with_underscores(flag: str) -> str:
    return flag[:2] + flag[2:].replace("-", "_")


def rename_pair(text: str) -> tuple[str, str]:
    old, equals, new = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW")
    return old, new
