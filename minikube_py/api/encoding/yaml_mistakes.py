"""Detects common mistakes in typed or pasted YAML, and explains how to fix them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml

TEMPLATE = "this is a template with {{ }} left in it; render it first, as in: helm template CHART | mkp apply -f -"

# The patterns are compiled when first used, since every command reads a kubeconfig.
_ODD_SPACES = "\xa0\u2000-\u200a\u202f\u3000"
_INVISIBLE = "\u200b\u2060\ufeff"
_UNSEEN = f"[{_ODD_SPACES}{_INVISIBLE}]"
_UNSEEN_IN_PLAIN = f"^{_UNSEEN}|{_UNSEEN}(?=#|$)|[{_INVISIBLE}]|(?<=:){_UNSEEN}"
_ODD_INDENT = f"(?m)^ *({_UNSEEN})"
_TYPOGRAPHIC_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e")
_HELM_ACTION = r"\{\{-? *(?:\$?\.(?:Values|Release|Chart)\b|include )"

# Patterns for a faulty line at or just above a syntax error. The parser often fails only on a later line.
_FAULTY_LINES = {
    "```": "a Markdown fence (```) is not YAML; remove it, and any text around it",
    "<{7}|={7}|>{7}": "a merge conflict is marked here; resolve it",
    "(?i)<!doctype|<html": "this is a web page; download the raw file instead",
    r"\$ |(?:cat|kubectl|mkp) .*<<|EOF\s*$": "this line belongs to a shell command, not to the manifest; remove it",
    r"\s*\{\{": TEMPLATE,
    r"//": "// does not start a comment in YAML or JSON; YAML uses #",
    r"(?:--|-{4,}|[\u2013\u2014]+-?| +---)\s*$": "documents are separated by --- alone, at the start of a line",
    r"\s*[\u2013\u2014\u2022] ": "an item starts with a plain hyphen (-), not with a typographic dash or a bullet",
}
_NO_COLON = 'this line is not "key: value"; is a colon, or the space after it, missing?'


class YamlWarning(NamedTuple):
    """Valid YAML that is unlikely to mean what its author meant."""

    line: int
    problem: str


def explain_syntax_error(error: yaml.MarkedYAMLError, lines: Sequence[str]) -> tuple[str, int]:
    """The likely cause of a syntax error, and its line."""
    at, column = (error.problem_mark.line, error.problem_mark.column) if error.problem_mark else (0, 0)
    start, problem = error.context_mark.line if error.context_mark else at, error.problem or ""
    text, in_flow = lines[at] if at < len(lines) else "", "expected ','" in problem
    if re.match(r"[ -]*\t", text) and not in_flow:
        return "a tab is used to indent; YAML allows only spaces", at + 1
    for number in range(max(at - 2, 0), min(at + 1, len(lines))):
        if cause := _fault_in(lines[number]):
            return cause, number + 1
    if problem == "could not find expected ':'":
        return _NO_COLON, start + 1
    if problem.startswith("mapping values are not allowed"):
        return _second_colon(lines, at, column)
    if problem.startswith(("did not find expected key", "did not find expected '-'", "block sequence entries")):
        if text[:column].strip():
            return "more text follows the end of a value; put the whole value in quotes", at + 1
        if start != at:
            return f"this line does not line up with the block that starts on line {start + 1}", at + 1
    if "cannot start any token" in problem or "expected alphabetic" in problem:
        return "a value that starts with one of * & @ % ` must be in quotes", at + 1
    if "escape character" in problem or "hexdecimal" in problem:
        return "in double quotes a backslash starts an escape; write it twice, or use single quotes", at + 1
    if in_flow and re.search(r"(?:^|\s)//", "\n".join(lines[max(at - 1, 0) : at + 1])):
        return _FAULTY_LINES["//"], at + 1 if "//" in text else at
    return f"invalid YAML: {problem}" + (f" {error.context} from line {start + 1}" if start != at else ""), at + 1


def key_problem(key: str) -> str:
    """The error for an unquoted key that starts with an invisible character, or ""."""
    return _unseen(found[0]) if (found := re.match(_UNSEEN, key)) else ""


def scalar_warning(scalar: Any, lines: Sequence[str]) -> YamlWarning | None:
    """A warning for a scalar's parser event, if it looks mistaken. It never quotes the value: it may be secret."""
    first, last = scalar.start_mark.line + 1, scalar.end_mark.line + 1
    if scalar.tag and scalar.tag.startswith("!"):
        return YamlWarning(first, _dropped("!", "a tag"))
    if not (scalar.value or scalar.style):
        if scalar.anchor:
            return YamlWarning(first, _dropped("&", "an anchor"))
        if first <= len(lines) and re.search(r": +#[^\s#]", lines[first - 1]):
            return YamlWarning(first, _dropped("#", "a comment"))
    elif not scalar.style and last > first and _is_item(scalar, lines):  # Under a key, it is wrapped text.
        for line in range(first + 1, last + 1):
            if lines[line - 1].lstrip().startswith("- "):
                return YamlWarning(line, f"this continues the text on line {first}; if it is an item, indent it less")
    return YamlWarning(first, problem) if (problem := text_warning(scalar.value, scalar.style)) else None


def text_warning(text: str, style: str | None) -> str:
    """Why a valid string may differ from what its author sees, or ""."""
    if style in ("|", ">"):
        return _unseen(found[1]) if not text.isascii() and (found := re.search(_ODD_INDENT, text)) else ""
    if "{{" in text and re.search(_HELM_ACTION, text):
        return TEMPLATE
    if style or text.isascii():
        return ""
    if text.startswith(_TYPOGRAPHIC_QUOTES):
        return f"the typographic quote {text[0]} is kept as part of the value; to quote it, type \" or '"
    return _unseen(found[0]) if (found := re.search(_UNSEEN_IN_PLAIN, text)) else ""


def _is_item(scalar: Any, lines: Sequence[str]) -> bool:
    before: str = lines[scalar.start_mark.line][: scalar.start_mark.column]
    return before.rstrip().endswith("-")


def _fault_in(line: str) -> str:
    if found := re.match(f"(?:[ -]*|[^:#]*:)({_UNSEEN})", line):
        return _unseen(found[1])
    return next((cause for pattern, cause in _FAULTY_LINES.items() if re.match(pattern, line)), "")


def _second_colon(lines: Sequence[str], at: int, column: int) -> tuple[str, int]:
    """Explains a value that runs on into something that looks like a key."""
    if any(": " in line[:column] for line in lines[at : at + 1]):
        return 'a value with ": " in it must be in quotes', at + 1
    above = next((each for each in reversed(range(min(at, len(lines)))) if lines[each].strip()), at)
    if above < len(lines) and not re.search(r":\s", lines[above]):
        return _NO_COLON, above + 1
    return f"this line is indented more than line {above + 1}, which has its value already; line the two up", at + 1


def _dropped(sign: str, meaning: str) -> str:
    return f"what starts with {sign} is {meaning}, and is left out of the value; if it is text, put it in quotes"


def _unseen(character: str) -> str:
    name = f"{unicodedata.name(character).lower()} (U+{ord(character):04X})"
    is_space = unicodedata.category(character) == "Zs"
    return f"the {name} here is text to YAML; {'type a plain space in its place' if is_space else 'remove it'}"
