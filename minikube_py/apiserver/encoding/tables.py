"""The columns of a Table, which is what `kubectl get` shows."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Raw

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.times import MicroTime, Time, format_age

T = TypeVar("T")

NONE = "<none>"


class Column(NamedTuple, Generic[T]):
    name: str
    cell: Callable[[T], Any]  # Its result is kept, so it must not read the clock. Return an `Age` for that.
    type: str = "string"
    wide: bool = False  # Shown only with `-o wide`.
    format: str = ""
    description: str = ""

    def definition(self) -> dict[str, Any]:
        shown = {"name": self.name, "type": self.type, "format": self.format, "description": self.description}
        return shown | {"priority": int(self.wide)}


class Age:
    """A cell that shows how long ago a moment was. It becomes text when it is sent, so a row's cells can be kept."""

    __slots__ = ("_epoch", "_template")

    def __init__(self, moment: Time | MicroTime, template: str = "{}") -> None:
        self._epoch = moment.epoch
        self._template = template

    def at(self, now: float) -> str:
        return self._template.format(_format_whole_seconds(int(now - self._epoch)))


_format_whole_seconds = lru_cache(maxsize=1024)(format_age)


def since(moment: Time | MicroTime | None) -> str | Age:
    return "<unknown>" if moment is None else Age(moment)


def cell_encoder(now: float) -> Callable[[Sequence[Any]], bytes]:
    """Encodes a row's cells as they are at that time."""
    return msgspec.json.Encoder(enc_hook=lambda cell: cell.at(now) if type(cell) is Age else Raw(encode(cell))).encode


def format_labels(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items())) or NONE


def _name(obj: Object) -> str:
    return obj.metadata.name


NAME = Column[Any]("Name", _name, format="name")
AGE = Column[Any]("Age", lambda obj: since(obj.metadata.creation_timestamp))
CREATED_AT = Column[Any]("Created At", lambda obj: obj.metadata.creation_timestamp, "date")
