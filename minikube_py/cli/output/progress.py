"""Shows rollouts as they go: redrawn in place on a terminal, and as plain lines in a pipe."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from minikube_py.actions.rollout import Rollouts
from minikube_py.actions.targets import Target
from minikube_py.api.meta.model import Json
from minikube_py.cli.output.terminal import plain, say

if TYPE_CHECKING:
    from rich.spinner import Spinner
    from rich.table import Table

Report = Callable[[Target], object]

_BAR_WIDTH = 20
_FIXED_WIDTH = 14  # The spinner, a count such as 100/100, and the gaps.


def showing(rollouts: Rollouts) -> AbstractContextManager[Report]:
    """A context that yields the function to call when a rollout progresses. The caller shows failures."""
    if rollouts.unfinished() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        return _live(rollouts)
    said: dict[Target, str] = {}

    def report(target: Target) -> None:
        state = rollouts.states[target]
        if not state.failed and said.get(target) != state.message:
            said[target] = state.message
            say(plain(state.message))

    return nullcontext(report)


@contextmanager
def _live(rollouts: Rollouts) -> Iterator[Report]:
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", style="cyan")
    with Live(get_renderable=lambda: _board(rollouts, spinner), transient=True, refresh_per_second=12) as live:

        def report(target: Target) -> None:
            if (state := rollouts.states[target]).done:
                live.refresh()  # Otherwise its bar would be drawn once more, under this line.
                live.console.print(Text.assemble(("✓ ", "green"), plain(state.message)))

        live.refresh()  # The first frame, without waiting for a tick.
        yield report


def _board(rollouts: Rollouts, spinner: Spinner) -> Table:
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table
    from rich.text import Text

    # On a narrow terminal the message gives way first, then the bar, and then the name.
    width, targets = shutil.get_terminal_size().columns, rollouts.unfinished()
    name_width = min(max((len(str(each)) for each in targets), default=0), width - _FIXED_WIDTH)
    bar_width = min(_BAR_WIDTH, max(width - _FIXED_WIDTH - name_width, 1))
    board = Table.grid(
        Column(width=1),
        Column(no_wrap=True, width=max(name_width, 1)),
        Column(width=bar_width),
        Column(no_wrap=True),
        Column(no_wrap=True, ratio=1),
        padding=(0, 1),
        expand=True,
    )
    for target in targets:
        state, (ready, wanted) = rollouts.states[target], _counts(rollouts.objects[target])
        board.add_row(
            Text("✗", "red") if state.failed else spinner,
            Text(plain(str(target))),
            ProgressBar(total=wanted or 1, completed=ready, width=bar_width),
            Text(f"{ready}/{wanted}"),
            Text(plain(state.message.partition(": ")[2] or state.message), "dim"),
        )
    return board


def _counts(obj: Json) -> tuple[int, int]:
    """How many up-to-date pods are available, at least, and how many are wanted."""
    status = obj.get("status", {})
    present, available = status.get("replicas", 0), status.get("availableReplicas", 0)
    outdated = present - status.get("updatedReplicas", 0) if obj["kind"] != "ReplicaSet" else 0
    observed = status.get("observedGeneration") == obj["metadata"].get("generation")
    return max(available - outdated, 0) if observed else 0, obj["spec"].get("replicas", 1)
