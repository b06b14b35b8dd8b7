"""The table of results, worst first, and its summary."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import geometric_mean, median

from rich.table import Column, Table

from bench.wide.trial import Measurement

SMALL, LARGE = 1, 10
LEGEND = (
    "Times and CPU are of the large size. CPU is the cluster's until it is quiet, with that of a command if one is "
    "timed.\n'Ahead' is Kubernetes' time over mkp's, and 'Growth' is mkp's CPU at the large size over the small.\n"
    "* The benchmark's client used over three quarters as much CPU as mkp did, so it bounds the row."
)


@dataclass
class Row:
    workload: str
    runs: dict[tuple[str, int], list[Measurement]] = field(default_factory=dict)  # By side and scale.

    @property
    def title(self) -> str:
        client_cpu, cpu = self.figure("client_cpu"), self.figure("cpu")
        is_client_bound = client_cpu and cpu and client_cpu > 0.75 * cpu
        return self.runs[max(self.runs, key=lambda key: key[1])][0].title + (" *" if is_client_bound else "")

    def figure(self, name: str, side: str = "mkp", scale: int = LARGE) -> float | None:
        runs = self.runs.get((side, scale))
        return float(median(getattr(each, name) for each in runs)) if runs else None

    def ahead(self, name: str = "seconds", scale: int = LARGE) -> float | None:
        return _ratio(self.figure(name, "reference", scale), self.figure(name, "mkp", scale))

    def growth(self) -> float | None:
        return _ratio(self.figure("cpu"), self.figure("cpu", scale=SMALL))

    def stall(self) -> str:
        runs = self.runs.get(("mkp", LARGE))
        return str(sorted(each.stall for each in runs)[len(runs) // 2]).replace("under 20 ms", "") if runs else ""


def table(rows: list[Row]) -> Table:
    headings = [
        "mkp",
        "Kubernetes",
        "Ahead",
        "Small",
        "mkp CPU",
        "Its CPU",
        "In CPU",
        "Client",
        "Growth",
        "Stall (CPU)",
    ]
    result = Table(
        "Workload", "Work", *(Column(each, justify="right") for each in headings), box=None, padding=(0, 1, 0, 0)
    )
    for row in sorted(rows, key=lambda row: (row.ahead() or float("inf"), -(row.growth() or 0))):
        result.add_row(
            row.workload,
            row.title,
            *(_seconds(row.figure("seconds", side)) for side in ("mkp", "reference")),
            _times(row.ahead()),
            _times(row.ahead(scale=SMALL)),
            *(_seconds(row.figure("cpu", side)) for side in ("mkp", "reference")),
            _times(row.ahead("cpu")),
            _seconds(row.figure("client_cpu")),
            _times(row.growth()),
            row.stall(),
        )
    return result


def summary(rows: list[Row]) -> Iterator[str]:
    for label, name, scale in (("time", "seconds", LARGE), ("time, small", "seconds", SMALL), ("CPU", "cpu", LARGE)):
        if ratios := sorted((ratio, row.title) for row in rows if (ratio := row.ahead(name, scale))):
            mean = geometric_mean(ratio for ratio, _ in ratios)
            worst, best = (f"{_times(ratio)} ({title})" for ratio, title in (ratios[0], ratios[-1]))
            yield f"Ahead in {label}: geometric mean {_times(mean)} over {len(ratios)} rows, from {worst} to {best}"
    if growths := [(growth, row.title) for row in rows if (growth := row.growth())]:
        yield f"CPU at ten times the size: at most {_times(max(growths)[0])} ({max(growths)[1]})"


def _ratio(first: float | None, second: float | None) -> float | None:
    return first / second if first and second else None


def _seconds(value: float | None) -> str:
    return "" if value is None else f"{value:.3f} s" if value < 1 else f"{value:.2f} s"


def _times(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}x"
