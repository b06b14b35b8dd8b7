"""Runs a module of this package as a helper process: `python -I -S launcher.py MODULE ARGUMENTS...`.

With those flags Python starts quickly, and ignores its environment variables and site-packages. The module needs a
`main`.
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
