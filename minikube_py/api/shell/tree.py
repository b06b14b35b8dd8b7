"""The tree of a parsed script."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

KEYWORDS = ("if", "then", "elif", "else", "fi", "while", "until", "for", "in", "do", "done")


class Unplayable(Exception):
    """The command does something that the player cannot. The message says what."""


class Unfinished(Unplayable):
    """The script ends in the middle of a statement."""


class Text(NamedTuple):
    text: str
    is_quoted: bool


class Variable(NamedTuple):
    name: str
    is_quoted: bool
    operator: str = ""  # As in ${name:-word}.
    word: Word = ()


class Substitution(NamedTuple):
    body: Node
    is_quoted: bool


class Arithmetic(NamedTuple):
    word: Word
    is_quoted: bool


Word = tuple[Text | Variable | Substitution | Arithmetic, ...]


class Redirect(NamedTuple):
    operator: str  # Such as >, 2>> or >&2.
    target: Word = ()


class Command(NamedTuple):
    assignments: tuple[tuple[str, Word], ...]
    words: tuple[Word, ...]


class Redirected(NamedTuple):
    body: Node
    redirects: tuple[Redirect, ...]


class Block(NamedTuple):
    statements: tuple[Node, ...]


class Chain(NamedTuple):
    links: tuple[tuple[str, Node], ...]  # Each with the && or || before it. The first one's is ignored.


class Pipeline(NamedTuple):
    stages: tuple[Node, ...]


class Negation(NamedTuple):
    body: Node


class Subshell(NamedTuple):
    body: Node


class If(NamedTuple):
    condition: Node
    body: Node
    otherwise: Node = Block(())


class While(NamedTuple):
    condition: Node
    body: Node


class For(NamedTuple):
    name: str
    words: tuple[Word, ...]
    body: Node


Node = Command | Redirected | Block | Chain | Pipeline | Negation | Subshell | If | While | For


def walk(part: object) -> Iterator[object]:
    """A part of the tree and all that is below it."""
    yield part
    for child in part if isinstance(part, tuple) else ():
        yield from walk(child)


def literal(word: Word) -> str | None:
    """The word's text, or None if it has something to expand."""
    texts = [part.text for part in word if isinstance(part, Text)]
    return "".join(texts) if len(texts) == len(word) else None
