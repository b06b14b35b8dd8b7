"""The address of an etcd cluster, and the TLS credentials for it."""

import re
from dataclasses import dataclass, field
from typing import Self

DEFAULT_PREFIX = "/mkp"

_MEMBER = r"(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\]):[0-9]{1,5}"
_URL = re.compile(rf"etcd://({_MEMBER}(?:,{_MEMBER})*)((?:/[A-Za-z0-9._-]+)*)/?")


@dataclass(frozen=True)
class Address:
    members: tuple[str, ...]
    prefix: str = DEFAULT_PREFIX

    @classmethod
    def parse(cls, url: str) -> Self:
        if match := _URL.fullmatch(url):
            members = tuple(match[1].split(","))
            if all(0 < int(member.rpartition(":")[2]) < 65536 for member in members):
                return cls(members, match[2] or DEFAULT_PREFIX)
        raise ValueError(f"{url!r} is not of the form etcd://HOST:PORT[,HOST:PORT...][/PREFIX]")

    def __str__(self) -> str:
        return f"etcd://{','.join(self.members)}{self.prefix}"


@dataclass(frozen=True)
class Tls:
    """TLS credentials in PEM. Without an authority, the system's CAs are trusted."""

    authority: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
