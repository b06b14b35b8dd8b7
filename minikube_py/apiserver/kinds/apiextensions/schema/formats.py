"""The formats of a string that a schema can ask for."""

import re
from base64 import b64decode
from collections.abc import Callable
from datetime import date
from email.utils import parseaddr
from ipaddress import IPv4Address, IPv6Address, ip_interface
from itertools import cycle

Format = Callable[[str], object]  # Refuses by a false result, or by ValueError.

_TIME = re.compile(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(z|[+-]\d\d:\d\d)", re.ASCII)
_OCTET = r"\s*(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\s*"
_HOST_LABEL = re.compile(r"[^\W_](?:(?:[^\W_]|-){0,61}[^\W_])?")
_UNITS = "ns|us|µs|ms|s|m|h|hr|d|w|wk|(?:nano|micro|milli|sec|min|hour|day|week)[a-z]*"
_DURATION = re.compile(rf"\d\s*+(?:{_UNITS})(?![a-z])|^[+-]?0$", re.IGNORECASE)


def _like(pattern: str) -> Format:
    return re.compile(pattern, re.ASCII | re.IGNORECASE).fullmatch


def _uuid(version: str = "[0-9a-f]", variant: str = "[0-9a-f]") -> Format:
    return _like(
        "-?".join(["[0-9a-f]{8}", "[0-9a-f]{4}", version + "[0-9a-f]{3}", variant + "[0-9a-f]{3}", "[0-9a-f]{12}"])
    )


def _date(text: str) -> object:
    return re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text)


def _date_time(text: str) -> object:
    day, _, time = text.lower().partition("t")
    return _date(day) and _TIME.fullmatch(time)


def _hostname(text: str) -> bool:
    labels = text.split(".")
    has_top_level = len(labels) == 1 or (len(labels[-1]) > 1 and labels[-1].isalpha())
    return len(text) <= 255 and has_top_level and all(map(_HOST_LABEL.fullmatch, labels))


def _isbn10(text: str) -> bool:
    if not re.fullmatch(r"[0-9]{9}[0-9X]", digits := re.sub(r"[\s-]", "", text)):
        return False
    return sum(place * (10 if each == "X" else int(each)) for place, each in enumerate(digits, 1)) % 11 == 0


def _isbn13(text: str) -> bool:
    if not re.fullmatch(r"[0-9]{13}", digits := re.sub(r"[\s-]", "", text)):
        return False
    return sum(weight * int(each) for weight, each in zip(cycle((1, 3)), digits)) % 10 == 0


def _credit_card(text: str) -> bool:
    if not 13 <= len(digits := re.sub(r"[^0-9]", "", text)) <= 16:
        return False
    return sum(sum(divmod(weight * int(each), 10)) for weight, each in zip(cycle((1, 2)), digits[::-1])) % 10 == 0


_FORMATS: dict[str, Format] = {
    "bsonobjectid": _like("[0-9a-f]{24}"),
    "byte": lambda text: b64decode(text, validate=True),
    "cidr": lambda text: text.rpartition("/")[2].isdigit() and ip_interface(text),
    "creditcard": _credit_card,
    "date": _date,
    "datetime": _date_time,
    "duration": _DURATION.search,
    "email": lambda text: len(text) < 1000 and re.fullmatch(r"[^@\s]+@[^@\s]+", parseaddr(text)[1]),
    "hexcolor": _like("#?([0-9a-f]{3}){1,2}"),
    "hostname": _hostname,
    "ipv4": lambda text: IPv4Address(re.sub(r"\b0+(?=\d)", "", text[:64])),
    "ipv6": lambda text: "%" not in text and IPv6Address(text),
    "isbn": lambda text: _isbn10(text) or _isbn13(text),
    "isbn10": _isbn10,
    "isbn13": _isbn13,
    "mac": _like(r"[0-9a-f]{2}([:-])[0-9a-f]{2}((\1[0-9a-f]{2}){2}){2,3}|[0-9a-f]{4}(\.[0-9a-f]{4}){2,3}"),
    "password": lambda text: True,
    "rgbcolor": _like(rf"rgb\({_OCTET},{_OCTET},{_OCTET}\)"),
    "ssn": _like(r"\d{3}[- ]\d\d[- ]\d{4}"),
    "uri": _like(r"(/|[a-z][a-z0-9+.-]*:)[^\x00-\x1f\x7f]*|\*"),
    "uuid": _uuid(),
    "uuid3": _uuid("3"),
    "uuid4": _uuid("4", "[89ab]"),
    "uuid5": _uuid("5", "[89ab]"),
}


def is_known(name: str) -> bool:
    return name.replace("-", "") in _FORMATS


def has_format(text: str, name: str) -> bool:
    """Whether the text has the format. An unknown format accepts any text."""
    try:
        return not is_known(name) or bool(_FORMATS[name.replace("-", "")](text))
    except ValueError:
        return False
