"""Cells and columns that several API groups share."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from minikube_py.apiserver.encoding.tables import Column

A = TypeVar("A")
B = TypeVar("B")

UNSET = "<unset>"
MOST_SHOWN = 3


def abridged(items: Sequence[str], total: int | None = None) -> str:
    """Joins the first few items, and counts the rest. With `total`, `items` need hold only those few."""
    rest = (len(items) if total is None else total) - MOST_SHOWN
    return ",".join(items[:MOST_SHOWN]) + (f" + {rest} more..." if rest > 0 else "")


def columns_through(convert: Callable[[A], B], columns: Iterable[Column[B]]) -> tuple[Column[A], ...]:
    """Adapts the columns of one version of a kind to another."""

    def converting(column: Column[B]) -> Column[A]:
        return Column(column.name, lambda obj: column.cell(convert(obj)), *column[2:])

    return tuple(map(converting, columns))
