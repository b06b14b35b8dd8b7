"""Regular expressions, in RE2's syntax. Its time is at worst the text's length times the pattern's size."""

import re
from functools import lru_cache
from itertools import islice
from typing import Any

import re2

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError, excerpt
from minikube_py.api.cel.functions import function

LONGEST_PATTERN = 10_000

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.never_capture = True
_OPTIONS.max_mem = 8 * 1024 * 1024  # A class such as `\p{L}` takes 20 KB each time that it is repeated.

_LONGEST_CACHED = 500
_STEPS_OF_A_FAILURE = 20_000
_IN_GO = {
    "bad repetition operator": "invalid nested repetition operator",
    "invalid named capture group": "invalid named capture",
    "invalid perl operator": "invalid or unsupported Perl syntax",
    "invalid repetition size": "invalid repeat count",
    "missing )": "missing closing )",
    "missing ]": "missing closing ]",
    "no argument for repetition operator": "missing argument to repetition operator",
    "trailing \\": "trailing backslash at end of expression",
}


@lru_cache(maxsize=128)
def compiled(pattern: str) -> Any:
    if len(pattern) > LONGEST_PATTERN:
        raise EvaluationError(f"a regular expression may have at most {LONGEST_PATTERN} characters")
    if "\\C" in re.findall(r"\\Q.*?(?:\\E|$)|\\.", pattern, re.DOTALL):  # RE2's escape for any byte, which Go lacks.
        raise EvaluationError("error parsing regexp: invalid escape sequence: `\\C`")
    if named := next((each for each in re.findall(r"\\.|\(\?P?<[^>(]*+>", pattern) if not each[2:].isascii()), None):
        raise EvaluationError(f"error parsing regexp: invalid named capture: `{named}`")  # RE2 allows any letter.
    try:
        return re2.compile(pattern, _OPTIONS)
    except re2.error as error:
        problem, _, part = excerpt(error.args[0].decode(errors="replace")).partition(": ")
        raise EvaluationError(f"error parsing regexp: {_IN_GO.get(problem, problem)}: `{part}`") from None


def _paid_for(budget: Budget, text: str, pattern: str, preface: str = "Illegal regex: ") -> Any:
    try:
        program = compiled(pattern)
    except EvaluationError as error:
        budget.spend(_STEPS_OF_A_FAILURE)
        raise EvaluationError(f"{preface}{error}") from None
    budget.spend(10 + (len(pattern) + len(text)) // 10)
    budget.risk((len(text) + 10) * program.programsize // 40)
    return program


@function("matches(string, string) -> bool", "(string).matches(string) -> bool", metered=True)
def matches(budget: Budget, text: str, pattern: str) -> bool:
    _paid_for(budget, text, pattern, preface="")
    return (_is_found_cached if len(text) + len(pattern) <= _LONGEST_CACHED else _is_found)(text, pattern)


def _is_found(text: str, pattern: str) -> bool:
    return compiled(pattern).search(text.encode()) is not None  # With bytes, RE2 need not count characters.


_is_found_cached = lru_cache(maxsize=1024)(_is_found)  # The same kinds, groups and keys come in object after object.


@function("(string).find(string) -> string", metered=True)
def _find(budget: Budget, text: str, pattern: str) -> str:
    found = _paid_for(budget, text, pattern).search(text)
    return found[0] if found else ""


@function("(string).findAll(string) -> list<string>", "(string).findAll(string, int) -> list<string>", metered=True)
def _find_all(budget: Budget, text: str, pattern: str, limit: int = -1) -> list[str]:
    program, found, end = _paid_for(budget, text, pattern), [], -1
    for match in islice(program.finditer(text), None if limit < 0 else limit):
        budget.spend(20 + len(text) * program.programsize // 1000)  # Each search may read to the end.
        if match.end() > end:  # As in Go, an empty match does not follow straight on another.
            found.append(match[0])
        end = match.end()
    return found
