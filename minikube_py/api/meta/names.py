"""Generates names, and validates names and labels. Each check returns Kubernetes' error messages, if any."""

import re
from collections.abc import Callable
from functools import lru_cache
from random import Random

NameCheck = Callable[[str], tuple[str, ...]]

# No vowels or look-alikes, so that a generated name spells no word.
SUFFIX_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_SUFFIX_LENGTH = 5

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_ENDS_ALPHANUMERIC = "must start and end with an alphanumeric character"


def generate_name(prefix: str, random: Random) -> str:
    return prefix[: 63 - _SUFFIX_LENGTH] + "".join(random.choices(SUFFIX_ALPHABET, k=_SUFFIX_LENGTH))


def generate_uid(random: Random) -> str:
    """A version 4 UUID, at a third of the cost of `uuid.UUID`."""
    digits = random.randbytes(16).hex()
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:]}"


def as_prefix(check: NameCheck) -> NameCheck:
    """Adapts a check for `generateName`, which may end in a hyphen. Kubernetes skips the character before it too."""
    if check is path_segment:
        return lambda text: check(f"{text}a")
    return lambda text: check(text[:-2] + "a" if len(text) > 1 and text.endswith("-") else text)


def syntax(pattern: str, longest: int, rule: str, *examples: str) -> NameCheck:
    matches = re.compile(pattern).fullmatch
    shown = " or ".join(f"'{example}', " for example in examples)
    malformed = (f"{rule} (e.g. {shown}regex used for validation is '{pattern}')",)
    too_long = (f"must be no more than {longest} characters",)

    def check(text: str) -> tuple[str, ...]:
        if matches(text):
            return too_long if len(text) > longest else ()
        return (too_long if len(text.encode(errors="replace")) > longest else ()) + malformed

    return check


dns_subdomain = syntax(
    rf"{_LABEL}(\.{_LABEL})*",
    253,
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', "
    f"and {_ENDS_ALPHANUMERIC}",
    "example.com",
)
_dns_label = syntax(
    _LABEL,
    63,
    f"a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and {_ENDS_ALPHANUMERIC}",
    "my-name",
    "123-abc",
)
dns_1035_label = syntax(
    "[a-z]([-a-z0-9]*[a-z0-9])?",
    63,
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an "
    "alphabetic character, and end with an alphanumeric character",
    "my-name",
    "abc-123",
)
label_value = syntax(
    "(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?",
    63,
    "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', "
    f"and {_ENDS_ALPHANUMERIC}",
    "MyValue",
    "my_value",
    "12345",
)
_name_part = syntax(
    "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]",
    63,
    f"must consist of alphanumeric characters, '-', '_' or '.', and {_ENDS_ALPHANUMERIC}",
    "MyName",
    "my.name",
    "123-abc",
)
_config_key = syntax(
    "[-._a-zA-Z0-9]+",
    253,
    "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    "key.name",
    "KEY_NAME",
    "key-name",
)


def config_key(text: str) -> tuple[str, ...]:
    """Checks a key of a ConfigMap or a Secret, which can become a file's name."""
    if text in (".", ".."):
        return (f"must not be '{text}'",)
    return _config_key(text) + (("must not start with '..'",) if text.startswith("..") else ())


def dns_label(text: str) -> tuple[str, ...]:
    if "." in text and not dns_subdomain(text):
        return (*_dns_label(text)[:-1], "must not contain dots")
    return _dns_label(text)


@lru_cache(maxsize=1024)
def qualified_name(text: str) -> tuple[str, ...]:
    """Checks a qualified name, such as a label key: a name with an optional `domain/` prefix."""
    if text.count("/") > 1:
        rule = _name_part("")[0]
        return (f"a qualified name {rule} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')",)
    prefix, slash, name = text.rpartition("/")
    about_prefix = () if not slash else dns_subdomain(prefix) if prefix else ("must be non-empty",)
    about_name = (() if name else ("must be non-empty",)) + _name_part(name)
    return (*(f"prefix part {each}" for each in about_prefix), *(f"name part {each}" for each in about_name))


def path_segment(text: str) -> tuple[str, ...]:
    """Checks that a name is safe in a URL path, which is the minimum for any kind."""
    if text in (".", ".."):
        return (f"may not be '{text}'",)
    return tuple(f"may not contain '{character}'" for character in "/%" if character in text)


def whole_path_segment(text: str) -> tuple[str, ...]:
    """Like `path_segment`, for a kind that checks a `generateName` as if it were the whole name."""
    return path_segment(text)


def kind_name(text: str) -> tuple[str, ...]:
    problems = dns_1035_label(text.lower())
    return (f"may have mixed case, but should otherwise match: {','.join(problems)}",) if problems else ()
