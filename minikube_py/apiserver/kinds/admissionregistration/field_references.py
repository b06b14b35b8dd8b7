"""The JSONPath with which a policy's type-checking warning names a field."""

import re

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors

_STEPS = re.compile(
    r"""(?: [ \t@$] | \.\. | [-+]?\d[\d.]*+ | [.\w][^\s.,\[\]$@{}]*+ | "[^"\n]*" | '[^'\n]*'
          | \[ (?: [-\d:, ]*+ | \* | '[^'\n]*' | \?\([^)\n]*\) ) \] )*+""",
    re.VERBOSE,
)


def field_reference_errors(path: str, text: str) -> Errors:
    if not (trimmed := text.strip()):
        yield check.required(path)
    elif (rest := _STEPS.sub("", trimmed, count=1)) and not re.fullmatch(r"}[^{]*", rest):  # After a }, it is text.
        yield check.invalid(path, text, f"invalid JSONPath: {_fault(rest)}")


def _fault(rest: str) -> str:
    first = rest[0]
    if first == "[":
        index, closed, _ = rest[1:].partition("]")
        return f"invalid array index {index}" if closed else "unterminated array"
    if first in "+-":
        return f"cannot parse number {first}"
    return "unclosed action" if first == "\n" else f"unrecognized character in action: U+{ord(first):04X} '{first}'"
