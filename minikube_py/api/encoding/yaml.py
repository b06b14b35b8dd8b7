"""YAML as kubectl reads it: the same scalars, keys that are strings, and nothing that JSON cannot hold.

libyaml parses, and values are built here from its events, so that no input can exhaust the stack or the memory.
"""

import base64
import json
import math
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import lru_cache
from io import StringIO
from typing import Any, NamedTuple

import yaml

from minikube_py.api.encoding import yaml_mistakes
from minikube_py.api.encoding.conform import Path
from minikube_py.api.encoding.yaml_mistakes import YamlWarning
from minikube_py.api.messages import MAX_DEPTH

MAX_ALIASED_BYTES = 3 * 1024 * 1024  # What the aliases of one input may expand to.
_BYTES_PER_NODE = 8
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_FIRST_KEYS = ("apiVersion", "kind")
_TAG = "tag:yaml.org,2002:"
_MERGE_TAGS = (None, "!", f"{_TAG}merge")
_WORDS: dict[str, bool | None] = {
    spelling: meaning
    for meaning, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_JSON_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_JSON_TOKENS = rf"\s*\{{(?:{_JSON_STRING}|[\s{{}}\[\],:0-9.eE+-]++|true|false|null)*+"
# Within JSON's strings: an emoji as two escapes, and what YAML would refuse or take for a line break.
_UNLIKE_YAML = r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|[\x7f-\x9f\u2028\u2029\ufffe\uffff]"
# Files that each start with a byte order mark are often joined with `---`.
_MARK_BEFORE_DOCUMENT = r"(\A|\n---\r?\n|\n(?=.---))\ufeff"
_TAGGED_TYPES: dict[str, tuple[type, ...]] = {
    f"{_TAG}int": (int,),
    f"{_TAG}float": (int, float),
    f"{_TAG}bool": (bool,),
    f"{_TAG}null": (type(None),),
}
_LONGEST_REMEMBERED = 100
_RESOLVER: Any = yaml.resolver.Resolver()
_MAPPING_START, _MAPPING_END = yaml.MappingStartEvent(None, None, True), yaml.MappingEndEvent()
_SEQUENCE_START, _SEQUENCE_END = yaml.SequenceStartEvent(None, None, True), yaml.SequenceEndEvent()


class YamlError(ValueError):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(f"line {line}: {problem}")
        self.problem = problem
        self.line = line


class TooManyValues(YamlError):
    pass


class Position(NamedTuple):
    """The line that a value starts on, and the positions of its fields or items."""

    line: int
    parts: dict[str | int, "Position"]

    def find(self, path: Path) -> "Position":
        """The position of the value at `path`, or of its nearest ancestor that is in the text."""
        place = self
        for step in path:
            if step not in place.parts:
                break
            place = place.parts[step]
        return place

    def moved(self, lines: int) -> "Position":
        return Position(self.line + lines, {step: part.moved(lines) for step, part in self.parts.items()})


class Document(NamedTuple):
    value: Any
    place: Position


def load_all(data: bytes) -> list[Any]:
    """The documents that are not empty. Raises `YamlError`."""
    return [document.value for document in load_documents(data)]


def load_documents(
    data: bytes,
    duplicates: list[str] | None = None,
    most_values: float = math.inf,
    warnings: list[YamlWarning] | None = None,
) -> list[Document]:
    """Like `load_all`, with line numbers.

    With `duplicates`, a repeated key is reported there and the last one wins. `warnings` collects likely mistakes in
    hand-written YAML.
    """
    text = re.sub(_MARK_BEFORE_DOCUMENT, r"\1", _decoded(data))
    text, is_series = _from_json(text) if text.lstrip().startswith("{") else (text, False)
    try:
        if len(text) > most_values:
            _check_width(text, most_values)
        documents = list(_Builder(text, duplicates, warnings).documents())
    except yaml.MarkedYAMLError as error:
        if error.problem == "exceeded maximum nesting depth":  # libyaml reads ahead, and has a limit of its own.
            raise YamlError(_TOO_DEEP, error.problem_mark.line + 1 if error.problem_mark else 1) from None
        raise YamlError(*yaml_mistakes.explain_syntax_error(error, text.splitlines())) from None
    except yaml.reader.ReaderError as error:
        problem = f"the control character U+{error.character:04X} cannot be in YAML"
        remedy = "save the text without colours" if error.character == 0x1B else "remove it, if this is a text file"
        raise YamlError(f"{problem}; {remedy}", text.encode().count(b"\n", 0, error.position) + 1) from None
    if is_series:
        documents = list(map(Document, documents[0].value, documents[0].place.parts.values()))
    return [each for each in documents if each.value is not None]


def dump(value: Any) -> str:
    """One document with sorted keys, which this module, kubectl and PyYAML all read back as `value`."""
    emit = yaml.CSafeDumper(text := StringIO(), allow_unicode=True, width=2**30).emit
    emit(yaml.StreamStartEvent())
    emit(yaml.DocumentStartEvent())
    _emit_value(value, emit)
    emit(yaml.DocumentEndEvent())
    emit(yaml.StreamEndEvent())
    return text.getvalue()


def _decoded(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))  # YAML has the same encodings as JSON, detected alike.
    except UnicodeDecodeError as error:
        problem = f"the byte 0x{error.object[error.start]:02X} is not {error.encoding.upper()}; save the file as UTF-8"
        raise YamlError(problem, error.object.count(b"\n", 0, error.start) + 1) from None


def _from_json(text: str) -> tuple[str, bool]:
    """Rewrites JSON as equivalent YAML, line for line. Several objects become a list, and the flag is then True."""
    if not re.fullmatch(_JSON_TOKENS, text):
        return text, False
    text = re.sub(_UNLIKE_YAML, _yaml_escape, text)
    joined = re.sub(rf"({_JSON_STRING})|(\}})(?=\s*\{{)", lambda found: found[1] or "},", text)
    return (text, False) if joined == text else (f"[{joined}]", True)


def _yaml_escape(found: re.Match[str]) -> str:
    character = json.loads(f'"{found[0]}"')
    return f"\\U{ord(character):08x}"


def _check_width(text: str, most_values: float) -> None:
    """Counts documents, fields and items, which costs a fraction of building them."""
    count, weights = -1.0, [1.0]  # In a mapping, a key and its value are half a field each.
    for event in iter(yaml.CSafeLoader(text).get_event, None):
        if isinstance(event, yaml.CollectionEndEvent):
            weights.pop()
        elif isinstance(event, yaml.NodeEvent):
            if (count := count + weights[-1]) > most_values:
                raise TooManyValues("too many fields and items", event.start_mark.line + 1 if event.start_mark else 1)
            if isinstance(event, yaml.CollectionStartEvent):
                weights.append(0.5 if isinstance(event, yaml.MappingStartEvent) else 1)
                if len(weights) > MAX_DEPTH + 2:
                    return  # Building will refuse it here.


def _plain_scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"{text} is not a number that JSON can hold; put it in quotes if it is text")
    digits = text.replace("_", "")
    if (match := _INTEGER.fullmatch(digits)) and -(2**63) <= (whole := int(digits, 8 if match["octal"] else 0)) < 2**64:
        return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def _scalar(event: yaml.ScalarEvent) -> Any:
    if event.tag is None:
        return event.value if event.style else _plain_scalar(event.value)
    if event.tag == f"{_TAG}binary":
        return base64.b64decode(event.value).decode(errors="replace")
    if event.tag not in _TAGGED_TYPES:
        return event.value
    if type(value := _plain_scalar(event.value)) not in _TAGGED_TYPES[event.tag]:
        raise ValueError(f'"{event.value}" is not a !!{event.tag.removeprefix(_TAG)}')
    return value


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int


class _Builder:
    def __init__(self, text: str, duplicates: list[str] | None, warnings: list[YamlWarning] | None) -> None:
        self._lines = text.splitlines() if warnings is not None else []
        self._warnings = warnings
        self._duplicates = duplicates
        self._events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0  # The size built so far, with aliases expanded.
        self._aliased = 0
        self._deepest = 0  # Within the value that is being built.
        self._is_in_brackets = False

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield Document(*self._value(next(self._events), 0))

    def _value(self, event: Any, depth: int) -> tuple[Any, Position]:
        place = Position(event.start_mark.line + 1, {})
        if isinstance(event, yaml.AliasEvent):
            return self._expand(str(event.anchor), depth, place.line), place
        size_before, deepest_before, self._deepest = self._size, self._deepest, 0
        self._reach(depth, place.line)
        self._size += _BYTES_PER_NODE
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            try:
                if self._is_in_brackets and "?" in event.value and not event.style:  # Only libyaml takes this.
                    raise ValueError("a value has a ?, so within [ ] or { } it needs quotes")
                value = _scalar(event)
            except ValueError as error:
                raise YamlError(str(error), place.line) from None
            if self._warnings is not None and (warning := yaml_mistakes.scalar_warning(event, self._lines)):
                self._warnings.append(warning)
        else:
            build = self._sequence if isinstance(event, yaml.SequenceStartEvent) else self._mapping
            was_in_brackets, self._is_in_brackets = self._is_in_brackets, event.flow_style
            value = build(place, depth + 1)
            self._is_in_brackets = was_in_brackets
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value, place

    def _sequence(self, place: Position, depth: int) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            item, place.parts[len(items)] = self._value(event, depth)
            items.append(item)
        return items

    def _mapping(self, place: Position, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, (line, _) = self._value(event, depth)
            value, (_, parts) = self._value(next(self._events), depth)
            if key == "<<" and not getattr(event, "style", None) and getattr(event, "tag", None) in _MERGE_TAGS:
                # As in kubectl, a merge overrides the keys above it and yields to those below.
                fields |= _merged(value, line)
                continue
            name = _key_text(key, line)
            if self._warnings is not None and isinstance(event, yaml.ScalarEvent) and not event.style:
                if problem := yaml_mistakes.key_problem(name):
                    raise YamlError(problem, line)
                if name != event.value:
                    self._warnings.append(
                        YamlWarning(line, f'the key {event.value} is read as "{name}"; put it in quotes')
                    )
            if name in place.parts:
                if self._duplicates is None:
                    hint = "; is a --- missing between two objects?" if depth == 1 and name in _FIRST_KEYS else ""
                    raise YamlError(f'duplicate key "{name}" (first on line {place.parts[name].line}){hint}', line)
                self._duplicates.append(f'line {line}: key "{name}" already set in map')
            fields[name], place.parts[name] = value, Position(line, parts)
        return fields

    def _expand(self, anchor: str, depth: int, line: int) -> Any:
        if (anchored := self._anchors.get(anchor)) is None:
            raise YamlError(f'the alias *{anchor} has no complete anchor above it; write "*{anchor}" for text', line)
        self._reach(depth + anchored.height, line)
        self._size += anchored.size
        self._aliased += anchored.size
        if self._aliased > MAX_ALIASED_BYTES:
            raise YamlError(f"aliases expand to more than {MAX_ALIASED_BYTES >> 20} MiB", line)
        return deepcopy(anchored.value)

    def _reach(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise YamlError(_TOO_DEEP, line)
        self._deepest = max(self._deepest, depth)


def _key_text(key: Any, line: int) -> str:
    if isinstance(key, dict):
        raise YamlError(yaml_mistakes.TEMPLATE, line)
    if key is None or isinstance(key, list):
        raise YamlError(f"a key must be text, not {'null' if key is None else 'a list'}", line)
    return str(key).lower() if isinstance(key, bool) else str(key)


def _merged(value: Any, line: int) -> dict[str, Any]:
    sources = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in sources):
        raise YamlError("<< takes a mapping or a list of mappings", line)
    return {name: each for source in reversed(sources) for name, each in source.items()}


def _emit_value(value: Any, emit: Callable[[yaml.Event], None]) -> None:
    """Gives libyaml its events directly, which is several times as fast as PyYAML's tree of nodes."""
    if isinstance(value, str):
        emit(_short_text_event(value) if len(value) <= _LONGEST_REMEMBERED else _text_event(value))
    elif isinstance(value, dict):
        emit(_MAPPING_START)
        for key in sorted(value):
            _emit_value(key, emit)
            _emit_value(value[key], emit)
        emit(_MAPPING_END)
    elif isinstance(value, list | tuple):
        emit(_SEQUENCE_START)
        for item in value:
            _emit_value(item, emit)
        emit(_SEQUENCE_END)
    else:
        emit(_literal_event(value) if isinstance(value, float) else _exact_event(value))


def _literal_event(value: float | bool | None) -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, False), yaml.representer.SafeRepresenter().represent_data(value).value)


def _text_event(text: str) -> yaml.ScalarEvent:
    """The event for a string, quoted if kubectl or PyYAML would misread it."""
    is_ambiguous = not text.isascii() and "\n" not in text and yaml_mistakes.text_warning(text, None)
    misread = is_ambiguous or _NOT_FINITE.fullmatch(text) or not isinstance(_plain_scalar(text), str)
    may_be_plain = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False)) == f"{_TAG}str"
    style = '"' if misread else "|" if "\n" in text else None
    return yaml.ScalarEvent(None, None, (may_be_plain, True), str.__str__(text), style=style)


_exact_event = lru_cache(1024, typed=True)(_literal_event)  # Not for floats, since -0.0 equals 0.0.
_short_text_event = lru_cache(4096)(_text_event)
