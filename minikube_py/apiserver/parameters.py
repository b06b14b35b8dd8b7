"""The values of a request's options, from their text."""

import re

from minikube_py.apiserver import validation


def flag(text: str) -> bool:
    """As in Kubernetes, whatever is not false is true."""
    return text.lower() not in ("0", "false")


def integer(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,19}", text) or abs(int(text)) >= 2**63:
        raise ValueError(f"{validation.shown(text)} is not a 64-bit integer")
    return int(text)
