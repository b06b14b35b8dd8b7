"""The base class and field types of the generated API types."""

from itertools import repeat
from typing import Annotated, Any, ClassVar, TypeVar

from msgspec import Meta, Struct, field, structs

T = TypeVar("T")

Int32 = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
IntOrString = Int32 | str
Json = dict[str, Any]


class Model(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, rename="camel", gc=False
):
    """An immutable API value. Change one with `replace`; its dicts are shared, so leave them as they are."""

    SCHEMA: ClassVar[str] = ""  # For a whole request body, its name in the table of built-in schemas.


def _holds_a_dict(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, Struct) and any(map(_holds_a_dict, structs.astuple(value))))


def always(zero: T, *, name: str | None = None) -> T:
    """The default of a field that is written even when it holds that default."""
    # msgspec omits a plain default, but not one that comes from a factory.
    if _holds_a_dict(zero):  # Each object gets its own, since a dict can be changed.
        return field(default_factory=type(zero), name=name)
    return field(default_factory=repeat(zero).__next__, name=name)
