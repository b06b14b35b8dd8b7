"""Macros: the calls that the parser replaces by a comprehension or a test of presence."""

from collections.abc import Callable
from functools import partial

from minikube_py.api.cel.errors import Mistake
from minikube_py.api.cel.library.messages import FIELDS
from minikube_py.api.cel.tree import (
    ACCUMULATOR,
    Call,
    Constant,
    Entry,
    List,
    Loop,
    Map,
    Name,
    Node,
    Select,
    qualified_name,
)


class _Expansion:
    """The expansions of one method call. The nodes that they add point to that call in the text."""

    def __init__(self, offset: int, target: Node) -> None:
        self._at, self._target = offset, target

    def all(self, names: list[str], test: Node) -> Node:
        goes_on = self._call("@not_strictly_false", self._so_far())
        return self._loop(names, Constant(self._at, True), self._call("_&&_", self._so_far(), test), goes_on)

    def exists(self, names: list[str], test: Node) -> Node:
        goes_on = self._call("@not_strictly_false", self._call("!_", self._so_far()))
        return self._loop(names, Constant(self._at, False), self._call("_||_", self._so_far(), test), goes_on)

    def exists_one(self, names: list[str], test: Node) -> Node:
        counted = self._call("_+_", self._so_far(), Constant(self._at, 1))
        loop = self._loop(names, Constant(self._at, 0), self._only_if([test], counted))
        loop.result = self._call("_==_", self._so_far(), Constant(self._at, 1))
        return loop

    def to_list(self, names: list[str], *parts: Node) -> Node:
        *test, item = parts
        appended = self._call("_+_", self._so_far(), List(self._at, [item]))
        return self._loop(names, List(self._at, []), self._only_if(test, appended))

    def filter(self, names: list[str], test: Node) -> Node:
        return self.to_list(names, test, Name(self._at, names[0]))

    def to_map(self, names: list[str], *parts: Node, keeps_keys: bool) -> Node:
        *test, new = parts
        key = [Name(self._at, names[0])] if keeps_keys else []
        inserted = self._call("cel.@mapInsert", self._so_far(), *key, new)
        return self._loop(names, Map(self._at, []), self._only_if(test, inserted))

    def map_optional(self, names: list[str], body: Node, *, wraps: bool) -> Node:
        mapped = self.bind(names, Call(self._at, "value", [], self._target), body)
        present = self._call("optional.of", mapped) if wraps else mapped
        return self._call("_?_:_", Call(self._at, "hasValue", [], self._target), present, self._call("optional.none"))

    def bind(self, names: list[str], value: Node, body: Node) -> Node:
        """A loop over nothing, whose accumulator is the variable."""
        at = self._at
        return Loop(at, "#unused", List(at, []), names[0], value, Constant(at, False), Name(at, names[0]), body)

    def _call(self, function: str, *arguments: Node) -> Node:
        return Call(self._at, function, list(arguments))

    def _so_far(self) -> Node:
        return Name(self._at, ACCUMULATOR)

    def _only_if(self, test: list[Node], step: Node) -> Node:
        return self._call("_?_:_", *test, step, self._so_far()) if test else step

    def _loop(self, names: list[str], start: Node, step: Node, goes_on: Node | None = None) -> Loop:
        goes_on = goes_on or Constant(self._at, True)
        return Loop(self._at, names[0], self._target, ACCUMULATOR, start, goes_on, step, self._so_far(), *names[1:])


_QUANTIFIERS = {"all": _Expansion.all, "exists": _Expansion.exists, "exists_one": _Expansion.exists_one}
# By name and number of arguments: how many of those are variables, and the expansion.
_METHODS: dict[tuple[str, int], tuple[int, Callable[..., Node]]] = {
    **{(name, count + 1): (count, expand) for name, expand in _QUANTIFIERS.items() for count in (1, 2)},
    ("existsOne", 3): (2, _Expansion.exists_one),
    **{("map", count): (1, _Expansion.to_list) for count in (2, 3)},
    **{("transformList", count): (2, _Expansion.to_list) for count in (3, 4)},
    **{("transformMap", count): (2, partial(_Expansion.to_map, keeps_keys=True)) for count in (3, 4)},
    **{("transformMapEntry", count): (2, partial(_Expansion.to_map, keeps_keys=False)) for count in (3, 4)},
    ("filter", 2): (1, _Expansion.filter),
    ("optMap", 2): (1, partial(_Expansion.map_optional, wraps=True)),
    ("optFlatMap", 2): (1, partial(_Expansion.map_optional, wraps=False)),
}
_NOT_A_NAME = {
    **dict.fromkeys(("map", "filter"), "argument is not an identifier"),
    **{name: f"{name}() variable name must be a simple identifier" for name in ("optMap", "optFlatMap")},
    "bind": "cel.bind() variable names must be simple identifiers",
}


def expanded(call: Call, allows_bind: bool) -> Node:
    """What a call stands for if it is a macro, or else the call itself."""
    match call:
        case Call(function="has", target=None, arguments=[Select() as field]):
            return Select(call.offset, field.operand, field.field, tests_presence=True)
        case Call(function="has", target=None, arguments=[other]):
            raise Mistake(other.offset, "invalid argument to has() macro")
        case Call(function="bind", target=Name(text="cel") as target, arguments=[_, value, body]) if allows_bind:
            return _Expansion(call.offset, target).bind(_variables(call, 1), value, body)
    if not call.target or not (macro := _METHODS.get((call.function, len(call.arguments)))):
        return call
    count, expand = macro
    return expand(_Expansion(call.offset, call.target), _variables(call, count), *call.arguments[count:])


def message_call(offset: int, type_name: Node, entries: list[Entry]) -> Call:
    """The call that stands for a literal such as `google.protobuf.Duration{seconds: 5}`."""
    if not (name := qualified_name(type_name).removeprefix(".")):
        raise Mistake(offset, "Syntax error: mismatched input '{' expecting <EOF>")
    if name == "google.protobuf.Value" and entries:
        name += f":{qualified_name(entries[0].key)}"
    if name not in FIELDS:
        return Call(offset, f"{name}{{}}", [])  # The checker reports it.
    fields: dict[str, Node] = {
        field: Call(offset, "dyn", [Constant(offset, zero)]) for field, zero in FIELDS[name].items()
    }
    for each in entries:
        if (field := qualified_name(each.key)) not in fields:
            raise Mistake(each.key.offset + len(field), f"undefined field '{field}'")
        fields[field] = Call(offset, "orValue", [fields[field]], each.value) if each.is_optional else each.value
    return Call(offset, f"{name}{{}}", list(fields.values()))


def _variables(call: Call, count: int) -> list[str]:
    names: list[str] = []
    for each in call.arguments[:count]:
        if not isinstance(each, Name):
            raise Mistake(each.offset, _NOT_A_NAME.get(call.function, "argument must be a simple name"))
        if each.text in names:
            raise Mistake(each.offset, f"duplicate variable name: {each.text}")
        if each.text == "__result__":
            raise Mistake(each.offset, "iteration variable overwrites accumulator variable")
        names.append(each.text)
    return names
