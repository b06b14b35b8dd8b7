"""The sources of cases, by name.

Each module has `SHARE`, its weight in a run, and `generating(random, only)`, an async context manager that yields an
endless iterator of cases. `only` is a pattern that narrows it.
"""

from importlib import import_module
from pkgutil import iter_modules

GENERATORS = {
    each.name: import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__) if each.name[0] != "_"
}
