"""The formats of a string that a schema or a CEL rule can ask for."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import cycle
from unicodedata import category

from minikube_py.api.meta.times import duration_nanos
from minikube_py.api.meta.urls import parse_url

Format = Callable[[str], object]  # Refuses by a false result, or by ValueError.

_TIME = re.compile(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)", re.ASCII)
_OCTET = r"\s*(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\s*"
_HOSTNAME = re.compile(r"[a0-9]-?[a0-9]*|(?:[a0-9](?:[a0-9-]*[a0-9])?\.)+a{2,}")
_UNIT = re.compile("ns|us|µs|ms|s|m|h|hr|d|w|wk|(?:nano|micro|milli|sec|min|hour|day|week).*", re.IGNORECASE)
_ATOMS = r'[^\x00-\x20\x7f()<>\[\]:;@\\,".]++'
_DOTTED = rf"{_ATOMS}(?:\.{_ATOMS})*+"
_QUOTED = r'"(?:[^\x00-\x08\x0a-\x1f\x7f"\\]|\\[^\x00-\x08\x0a-\x1f\x7f])*+"'
_MAILBOX = rf'[ \t]*+(?:{_DOTTED}|(?!""){_QUOTED})@[ \t]*+(?:{_DOTTED}|\[([0-9a-fA-F.:]++)\])'
_COMMENT = r"\((?:[^()\\]|\\.|\((?:[^()\\]|\\.)*+\))*+\)"
_NAME = rf"(?:(?:{_QUOTED}|{_ATOMS}|\.)[ \t]*+)*+"
_ADDRESS = re.compile(rf"(?:{_MAILBOX}[ \t]*+|[ \t]*+{_NAME}<{_MAILBOX}>[ \t]*+)(?:{_COMMENT}[ \t]*+)*+", re.DOTALL)
_CARD = re.compile(
    r"4\d{12}(\d{3})?|(5[1-5]\d\d|6011|65\d\d|35\d\d)\d{12}|3[47]\d{13}|(30[0-5]|3[68]\d)\d{11}|(2131|1800)\d{11}"
)


def _like(pattern: str) -> Format:
    return re.compile(pattern, re.ASCII | re.IGNORECASE).fullmatch


def _uuid(version: str = "[0-9a-f]", variant: str = "[0-9a-f]") -> Format:
    return _like(
        "-?".join(["[0-9a-f]{8}", "[0-9a-f]{4}", version + "[0-9a-f]{3}", variant + "[0-9a-f]{3}", "[0-9a-f]{12}"])
    )


def _date(text: str) -> object:
    return re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(re.sub("^0000", "2000", text))


def _date_time(text: str) -> object:
    day, time, *_ = f"{text.lower()}t".split("t", 2)
    return _date(day) and _TIME.fullmatch(time)


def _hostname(text: str) -> bool:
    # The pattern sees each letter as `a` and each symbol as `0`.
    classes = "".join({"L": "a", "S": "0"}.get(category(each)[0], each) for each in text[:256])
    labels = text.encode().split(b".")
    return len(text.encode()) <= 255 and max(map(len, labels)) <= 63 and bool(_HOSTNAME.fullmatch(classes))


def _address(text: str) -> IPv4Address | IPv6Address:
    """Kubernetes allows leading zeros here, and no zone."""
    return ip_address(re.sub(r"\b0+(?=\w)", "", text[:128].replace("%", "%%")))


def _cidr(text: str) -> bool:
    address, _, length = text.partition("/")
    return length.isascii() and length.isdigit() and int(length[:99]) <= _address(address).max_prefixlen


def _duration(text: str) -> bool:
    with suppress(ValueError):
        duration_nanos(text)
        return True
    parts = re.findall(r"(?<!\d)(\d++)\s*+([A-Za-zµ]+)", text, re.ASCII)
    return all(int(count) < 2**63 for count, _ in parts) and any(_UNIT.fullmatch(unit) for _, unit in parts)


def _email(text: str) -> object:
    return (found := _ADDRESS.fullmatch(text)) and ip_address(found[1] or found[2] or "::")


def _mac(text: str) -> object:
    pattern = r"[0-9a-f]{2}([:-])[0-9a-f]{2}(\1[0-9a-f]{2})+|[0-9a-f]{4}(\.[0-9a-f]{4})+"
    return len(re.sub("[:.-]", "", text)) in (12, 16, 40) and re.fullmatch(pattern, text.lower())


def _isbn10(text: str) -> bool:
    if not re.fullmatch(r"[0-9]{9}[0-9X]", digits := re.sub(r"[\s-]", "", text)):
        return False
    return sum(place * (10 if each == "X" else int(each)) for place, each in enumerate(digits, 1)) % 11 == 0


def _isbn13(text: str) -> bool:
    if not re.fullmatch(r"[0-9]{13}", digits := re.sub(r"[\s-]", "", text)):
        return False
    return sum(weight * int(each) for weight, each in zip(cycle((1, 3)), digits)) % 10 == 0


def _credit_card(text: str) -> bool:
    if not _CARD.fullmatch(digits := re.sub(r"[^0-9]", "", text)):
        return False
    return sum(sum(divmod(weight * int(each), 10)) for weight, each in zip(cycle((1, 2)), digits[::-1])) % 10 == 0


_FORMATS: dict[str, Format] = {
    "bsonobjectid": _like("[0-9a-f]{24}"),
    "byte": lambda text: len(text) % 4 == 0 and re.fullmatch("[A-Za-z0-9+/]++={0,2}", text),
    "cidr": _cidr,
    "creditcard": _credit_card,
    "date": _date,
    "datetime": _date_time,
    "duration": _duration,
    "email": _email,
    "hexcolor": _like("#?([0-9a-f]{3}){1,2}"),
    "hostname": _hostname,
    "ipv4": lambda text: "." in text and _address(text),
    "ipv6": lambda text: "%" not in text and IPv6Address(text),
    "isbn": lambda text: _isbn10(text) or _isbn13(text),
    "isbn10": _isbn10,
    "isbn13": _isbn13,
    "mac": _mac,
    "password": lambda text: True,
    "rgbcolor": re.compile(rf"rgb\({_OCTET},{_OCTET},{_OCTET}\)", re.ASCII).fullmatch,
    "ssn": _like(r"\d{3}[- ]\d\d[- ]\d{4}"),
    "uri": lambda text: parse_url(text, is_target=True),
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
