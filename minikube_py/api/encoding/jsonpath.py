"""kubectl's JSONPath: fields, `..`, `*`, indexes, slices and filters, and templates with `range`."""

import json
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

PathSegment = Callable[[Any], list[Any]]

_QUOTED = r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+')"""
_ACTION = re.compile(rf"""\{{((?:{_QUOTED}|[^{{}}"'])*+)\}}""")
_STEP = re.compile(
    rf"""(?P<descend>\.(?=\.))
      | (?P<every>\.\*|\[\*\])
      | \.(?P<field>(?:\\.|[^.\[\]\s(){{}}\\])*+)
      | \[(?P<quoted>{_QUOTED})\]
      | \[(?P<index>-?\d{{1,9}})\]
      | \[(?P<slice>(?:-?\d{{1,9}})?:(?:-?\d{{1,9}})?(?::[1-9]\d{{0,8}})?)\]
      | \[\?\(\s*+@(?P<left>[^\s=!<>()]*+)\s*+(?:(?P<relation>[=!<>]=|[<>])\s*+(?P<right>{_QUOTED}|[^\s()]++)\s*+)?\)\]
    """,
    re.VERBOSE,
)
_RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_DEEPEST_RANGE = 20


class JsonPath:
    """One JSONPath expression. Its braces and its first dot are optional."""

    def __init__(self, text: str) -> None:
        path = (text[1:-1] if text.startswith("{") and text.endswith("}") else text).strip()
        self._from_root = path.startswith("$")
        path = path[1:] if path.startswith(("$", "@")) else path
        path = path if path.startswith((".", "[")) else f".{path}"
        self._steps: list[PathSegment] = []
        position = 0
        while position < len(path):
            if not (found := _STEP.match(path, position)):
                raise ValueError(f'cannot read "{path[position:]}" in the JSONPath {text}')
            self._steps.append(_step(found))
            position = found.end()

    def find(self, value: Any, root: Any = None) -> list[Any]:
        """Returns the matching values. A missing field matches nothing."""
        values = [root if self._from_root and root is not None else value]
        for step in self._steps:
            values = [found for each in values for found in step(each)]
        return values


def _step(found: re.Match[str]) -> PathSegment:
    if found["descend"]:
        return lambda value: list(_descendants(value))
    if found["every"]:
        return _children
    if found["index"] or found["slice"]:
        bounds = found["slice"] or f"{found['index']}:{int(found['index']) + 1 or ''}"
        part = slice(*(int(each) if each else None for each in bounds.split(":")))
        return lambda value: value[part] if isinstance(value, list) else []
    if found["left"] is not None:
        return _filter(JsonPath(found["left"]), found["relation"], found["right"])
    name = _literal(found["quoted"]) if found["quoted"] else re.sub(r"\\(.)", r"\1", found["field"])
    if not name:
        return lambda value: [value]
    return lambda value: [value[name]] if isinstance(value, dict) and name in value else []


def _filter(left: JsonPath, relation: str | None, right: str) -> PathSegment:
    wanted: Any = _literal(right) if relation else None

    def holds(value: Any) -> bool:
        try:
            return relation is None or bool(_RELATIONS[relation](value, wanted))
        except TypeError:
            return False

    return lambda value: [each for each in _children(value) if any(map(holds, left.find(each)))]


def _children(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _descendants(value: Any) -> Iterator[Any]:
    yield value
    for child in _children(value):
        yield from _descendants(child)


def _literal(text: str) -> Any:
    try:
        return json.loads(f'"{text[1:-1]}"' if text.startswith("'") else text, strict=False)
    except ValueError:
        raise ValueError(f"cannot read {text} in a JSONPath: expected quoted text, a number, true or false") from None


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


class _Range(NamedTuple):
    over: JsonPath
    body: list["str | JsonPath | _Range"]


class Template:
    """Text with expressions in braces."""

    def __init__(self, text: str) -> None:
        self._parts: list[str | JsonPath | _Range] = []
        bodies = [self._parts]
        for index, piece in enumerate(_ACTION.split(text)):
            action = piece.strip()
            if index % 2 == 0:
                if "{" in piece:
                    raise ValueError(f"a {{ is not closed in the JSONPath {text}")
                bodies[-1].append(piece)
            elif action.startswith("range "):
                bodies[-1].append(loop := _Range(JsonPath(action.removeprefix("range ")), []))
                bodies.append(loop.body)
            elif action == "end":
                bodies.pop()
            else:
                bodies[-1].append(_literal(action) if action.startswith(("'", '"')) else JsonPath(action))
            if not 0 < len(bodies) <= _DEEPEST_RANGE:
                raise ValueError(f"an {{end}} has no {{range}}, or ranges nest too deeply, in the JSONPath {text}")

    def render(self, root: Any) -> str:
        return "".join(_render(self._parts, root, root))


def _render(parts: list[str | JsonPath | _Range], value: Any, root: Any) -> Iterator[str]:
    for part in parts:
        if isinstance(part, _Range):
            for each in part.over.find(value, root):
                yield from _render(part.body, each, root)
        else:
            yield part if isinstance(part, str) else " ".join(map(as_text, part.find(value, root)))
