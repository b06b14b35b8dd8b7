"""The base class and field types of the generated API types."""

from itertools import repeat
from typing import Annotated, Any, ClassVar, TypeVar

from msgspec import Meta, Struct, field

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


def always(zero: T, *, name: str | None = None) -> T:
    """The default of a field that is written even when it holds that default."""
    # msgspec omits a plain default, but not one that comes from a factory.
    if isinstance(zero, Struct):  # Each object gets its own, since it may hold dicts.
        return field(default_factory=type(zero), name=name)
    return field(default_factory=repeat(zero).__next__, name=name)
