"""Parsing and type checking, by cel-expr-python."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache

from cel_expr_python import cel
from google.protobuf.message import DecodeError

from minikube_py.api.cel.errors import CompileError
from minikube_py.api.cel.library import DECLARED
from minikube_py.api.cel.messages import Messages
from minikube_py.api.cel.schemas import Typed
from minikube_py.api.cel.tree import Node, descendants, read_tree

LONGEST_EXPRESSION = 20_000
MOST_COMPUTED_KEYS = 5

_MAX_MESSAGE_LENGTH = 2000
_ORDERINGS = ("_<_", "_<=_", "_>_", "_>=_")
# These take the place of the standard ones, which do not compare an int with a double or print an IP.
_REDECLARED = (*_ORDERINGS, "string")
# For their macros and syntax. All other functions are declared by the module that implements them.
_EXTENSIONS = {
    "optional": r"\?|\bopt|\b(?:or|orValue|hasValue|value|first|last)\s*\(",
    "two-var-comprehensions": r"\b(?:all|exists|existsOne|exists_one|transform\w+)\b",
}


def check(text: str, variables: Mapping[str, str | Typed], allows_bind: bool) -> tuple[Node, str]:
    """Returns the checked tree and its type. For speed, only the names that the text mentions are declared."""
    if len(text) > LONGEST_EXPRESSION:
        raise CompileError(f"an expression may have at most {LONGEST_EXPRESSION} characters")
    identifiers = set(re.findall(r"[A-Za-z_]\w*", text, re.ASCII))
    functions = [name for name in DECLARED if _last(name) in identifiers]
    functions += [name for name in _ORDERINGS if name[1] in text]
    extensions = tuple(name for name, use in _EXTENSIONS.items() if re.search(use, text))
    extensions += ("bindings",) if allows_bind else ()
    messages = Messages(identifiers)
    try:
        types = tuple((name, _type(kind, messages)) for name, kind in variables.items() if _last(name) in identifiers)
        environment = cel.NewEnv(messages.pool(), config=_config(types, tuple(functions), extensions))
        if text.count("{") > MOST_COMPUTED_KEYS:
            _limit_computed_keys(read_tree(environment.compile(text, disable_check=True).serialize()))
        checked = environment.compile(text)
        return read_tree(checked.serialize()), _shown(checked.return_type())
    except (DecodeError, RecursionError):
        raise CompileError("the expression or its schema is nested too deeply") from None
    except (RuntimeError, TypeError) as error:
        message = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$| not found in struct '[\w.]+'", "", str(error))
        raise CompileError(message[:_MAX_MESSAGE_LENGTH]) from None


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _limit_computed_keys(tree: Node) -> None:
    """Limits maps with computed keys: each `{x: x}` can double a type's size, and the checker's time."""
    entries = (each for each in descendants(tree) if each.DESCRIPTOR.name == "Map")
    computed = sum(any(not entry.key.HasField("constant") for entry in each.entries) for each in entries)
    if computed > MOST_COMPUTED_KEYS:
        raise CompileError(f"an expression may have at most {MOST_COMPUTED_KEYS} maps with computed keys")


def _type(kind: str | Typed, messages: Messages) -> str:
    if isinstance(kind, str):
        return kind
    signature = messages.type_of(kind.schema)
    return f"optional_type<{signature}>" if kind.is_optional else signature


def _shown(kind: cel.Type) -> str:
    name = re.sub(r"\b[A-Z]{3,}\b(?<!URL)(?<!CIDR)", lambda word: word[0].lower(), kind.name())
    return "null_type" if name == "null" else name


@lru_cache(maxsize=256)
def _config(
    variables: tuple[tuple[str, str], ...], functions: tuple[str, ...], extensions: tuple[str, ...]
) -> cel.EnvConfig:
    config = {
        "stdlib": {"exclude_functions": [{"name": name} for name in _REDECLARED]},
        "extensions": [{"name": name} for name in extensions],
        "variables": [{"name": name, "type": kind} for name, kind in variables],
        "functions": [{"name": name, "overloads": _overloads(name)} for name in functions],
    }
    return cel.NewEnvConfigFromYaml(json.dumps(config))


def _overloads(name: str) -> list[dict[str, str]]:
    overloads = []
    for index, each in enumerate(DECLARED[name]):
        receiver = f"{each.parameters[0]}." if each.is_method else ""
        escaped = re.sub(r"\W", r"\\\g<0>", name)
        signature = f"{receiver}{escaped}({','.join(each.parameters[each.is_method :])})"
        overloads.append({"id": f"{name}_{index}", "signature": signature, "return": each.result})
    return overloads
