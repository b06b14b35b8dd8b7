"""The columns of a Table, which is what `kubectl get` shows."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.times import MicroTime, Time, format_age

T = TypeVar("T")

NONE = "<none>"


class Column(NamedTuple, Generic[T]):
    name: str
    cell: Callable[[T, float], Any]  # From the object and the time now.
    type: str = "string"
    wide: bool = False  # Shown only with `-o wide`.
    format: str = ""
    description: str = ""

    def definition(self) -> dict[str, Any]:
        shown = {"name": self.name, "type": self.type, "format": self.format, "description": self.description}
        return shown | {"priority": int(self.wide)}


def since(moment: Time | MicroTime | None, now: float) -> str:
    return "<unknown>" if moment is None else format_age(now - moment.epoch)


def format_labels(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items())) or NONE


def _name(obj: Object, now: float) -> str:
    return obj.metadata.name


NAME = Column[Any]("Name", _name, format="name")
AGE = Column[Any]("Age", lambda obj, now: since(obj.metadata.creation_timestamp, now))
CREATED_AT = Column[Any]("Created At", lambda obj, now: obj.metadata.creation_timestamp, "date")
