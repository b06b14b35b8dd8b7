"""Semantic versions, as semver.org defines them."""

import re
from typing import NamedTuple

_NUMBER = "0|[1-9][0-9]{0,18}"
_WORDS = r"[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*"
_SYNTAX = re.compile(rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_WORDS}))?(?:\+{_WORDS})?")


class Semver(NamedTuple):
    """A version that sorts by precedence. Build metadata does not affect that, and is dropped."""

    major: int
    minor: int
    patch: int
    is_release: bool
    pre_release: tuple[tuple[bool, int, str], ...]  # Numbers come before words, and short numbers before long.


def parse_semver(text: str) -> Semver | None:
    if not (found := _SYNTAX.fullmatch(text)):
        return None
    words = found[4].split(".") if found[4] else []
    if any(word.isdigit() and word != "0" and word.startswith("0") for word in words):
        return None
    ranks = tuple((False, len(word), word) if word.isdigit() else (True, 0, word) for word in words)
    return Semver(int(found[1]), int(found[2]), int(found[3]), not words, ranks)
