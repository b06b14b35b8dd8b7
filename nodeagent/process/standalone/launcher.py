"""Runs a module of this package in a bare Python: `python -I -S bare.py MODULE ARGUMENTS...`.

A bare Python starts quickly and heeds no variable. Such a module has a `main`, and imports only the standard library
and others of its kind.
"""

import os
import sys
from importlib import import_module


def command(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-I", "-S", "-X", "utf8", __file__, module, *map(str, arguments)]


if __name__ == "__main__":
    parent, package = os.path.split(os.path.dirname(__file__))
    sys.path.append(parent)
    sys.exit(import_module(f"{package}.{sys.argv[1]}").main(*sys.argv[2:]))
