"""The functions of CEL and of Kubernetes. Importing a module defines them."""

from minikube_py.api.cel.functions import DECLARED
from minikube_py.api.cel.library import (
    authorizer,
    conversions,
    formats,
    formatting,
    lists,
    messages,
    network,
    numbers,
    operators,
    regex,
    strings,
    times,
)

# The first overload that fits decides a type that is still open, so the order is Kubernetes':
# alphabetical for operators, and for a conversion the one that converts nothing first.
for _name in ("_+_", "_-_", "_*_", "_/_", "-_", "size"):
    DECLARED[_name].sort(key=lambda overload: overload.parameters)
for _name in ("bool", "bytes", "double", "duration", "int", "string", "timestamp", "uint"):
    DECLARED[_name].sort(key=lambda overload: overload.parameters != (overload.result,))

__all__ = [
    "DECLARED",
    "authorizer",
    "conversions",
    "formats",
    "formatting",
    "lists",
    "messages",
    "network",
    "numbers",
    "operators",
    "regex",
    "strings",
    "times",
]
