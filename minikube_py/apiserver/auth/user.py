"""An authenticated caller."""

from msgspec import Struct


class User(Struct, frozen=True):
    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: tuple[tuple[str, tuple[str, ...]], ...] = ()


ADMIN = User("admin", ("system:masters", "system:authenticated"))
API_SERVER = User("system:apiserver", ("system:masters", "system:authenticated"))
ANONYMOUS = User("system:anonymous", ("system:unauthenticated",))
