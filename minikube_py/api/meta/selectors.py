"""Label selectors and field selectors."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

from minikube_py.api.meta import names
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.v1 import LabelSelector

_WORD = r"[^\s!=(),<>]"
_TERM = re.compile(
    rf"""\s*+(?:
        !\s*+(?P<absent>{_WORD}++)
      | (?P<key>{_WORD}++)\s*+(?:
            (?P<relation>==|!=|=|<|>)\s*+(?P<value>{_WORD}*+)
          | (?P<membership>in|notin)\s*+\((?P<values>[^()]*+)\)
        )?
    )\s*+(?:,(?!\s*\Z)|\Z)""",
    re.VERBOSE,
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


class Requirement(NamedTuple):
    key: str
    operator: str  # In, NotIn, Exists, DoesNotExist, Gt or Lt.
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if len(self.values) != 1 or not all(_INTEGER.fullmatch(each) for each in (value or "", *self.values)):
            return False
        actual, bound = int(value or ""), int(self.values[0])
        return actual > bound if self.operator == "Gt" else self.operator == "Lt" and actual < bound

    def __str__(self) -> str:
        match self.operator, self.values:
            case "Exists", _:
                return self.key
            case "DoesNotExist", _:
                return f"!{self.key}"
            case "In" | "NotIn" | "Gt" | "Lt", [value]:
                return self.key + {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}[self.operator] + value
        return self._as_list()

    def _as_list(self) -> str:
        return f"{self.key} {self.operator.lower()} ({','.join(sorted(self.values))})"


class _Expression(Requirement):
    """One of `matchExpressions`. It is written as `a in (b)` even with one value."""

    __slots__ = ()

    def __str__(self) -> str:
        return self._as_list() if self.operator in ("In", "NotIn") else super().__str__()


class Selector(tuple[Requirement, ...]):
    """Requirements that must all hold. The empty selector matches everything."""

    __slots__ = ()

    @classmethod
    def of(cls, source: LabelSelector | Mapping[str, str] | None) -> Self:
        """Converts a selector from an object's spec. As in Kubernetes, None matches nothing."""
        if source is None:
            return cls([Requirement("", "In")])
        if not isinstance(source, LabelSelector):
            return cls([Requirement(key, "In", (value,)) for key, value in sorted(source.items())])
        if not source.match_expressions:
            return cls.of(source.match_labels)
        expressions = (_Expression(each.key, each.operator, each.values) for each in source.match_expressions)
        return cls(sorted([*cls.of(source.match_labels), *expressions]))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parses a label selector such as `app=web,tier in (a,b),!legacy`."""
        return cls(sorted(_label_terms(text)))

    @classmethod
    def parse_fields(cls, text: str) -> Self:
        """Parses a field selector such as `spec.nodeName=node-1,status.phase!=Failed`."""
        return cls(_field_terms(text))

    def matches(self, labels: Mapping[str, str]) -> bool:
        for requirement in self:  # noqa: SIM110 (twice as fast as all(), and hot)
            if not requirement.matches(labels):
                return False
        return True

    def __str__(self) -> str:
        return ",".join(map(str, self))


def _label_terms(text: str) -> Iterator[Requirement]:
    position = 0 if text.strip() else len(text)
    while position < len(text):
        if not (term := _TERM.match(text, position)):
            raise BadRequest(f"unable to parse requirement: cannot read {text[position:][:80]!r} as a selector")
        position = term.end()
        if term["relation"]:
            found = Requirement(term["key"], _OPERATORS[term["relation"]], (term["value"],))
        elif term["membership"]:
            values = sorted({value.strip() for value in term["values"].split(",")})
            found = Requirement(term["key"], _OPERATORS[term["membership"]], tuple(values))
        else:
            found = Requirement(term["absent"] or term["key"], "DoesNotExist" if term["absent"] else "Exists")
        for problem in _problems(found):
            raise BadRequest(f"unable to parse requirement: {problem}")
        yield found


def _problems(requirement: Requirement) -> Iterator[str]:
    for problem in names.qualified_name(requirement.key):
        yield f'Invalid value: "{requirement.key}": {problem}'
    for value in requirement.values:
        if requirement.operator in ("Gt", "Lt") and not _INTEGER.fullmatch(value):
            yield f"Invalid value: \"{value}\": for 'Gt', 'Lt' operators, the value must be an integer"
        for problem in names.label_value(value):
            yield f'Invalid value: "{value}": {problem}'


def _field_terms(text: str) -> Iterator[Requirement]:
    for term in re.findall(r"(?:\\.|[^,])+", text):
        if not (found := re.fullmatch(r"([^=]*?)(!=|==|=)((?:\\[\\,=]|[^\\=])*+)", term)):
            raise BadRequest(f"invalid selector: '{text}'; can't understand '{term}'")
        if found[1] or found[3]:  # Kubernetes ignores a bare operator.
            yield Requirement(found[1], _OPERATORS[found[2]], (re.sub(r"\\(.)", r"\1", found[3]),))
