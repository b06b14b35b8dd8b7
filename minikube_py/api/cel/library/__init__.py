"""The functions of CEL and of Kubernetes. Importing a module defines them."""

from minikube_py.api.cel.functions import DECLARED
from minikube_py.api.cel.library import (
    authorizer,
    conversions,
    formats,
    formatting,
    lists,
    network,
    numbers,
    operators,
    regex,
    strings,
    times,
)

__all__ = [
    "DECLARED",
    "authorizer",
    "conversions",
    "formats",
    "formatting",
    "lists",
    "network",
    "numbers",
    "operators",
    "regex",
    "strings",
    "times",
]
