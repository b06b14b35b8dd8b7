"""The words for what exploring a test has found."""

import shlex
from collections.abc import Sequence
from textwrap import indent

from minikube_py.testing.explore.run import Outcome
from minikube_py.testing.explore.search import Findings
from minikube_py.testing.explore.state import Difference

_CALLS_BEFORE, _CALLS_AFTER = 6, 12
_MOST_DIFFERENCES = 12


def summary(found: Findings, seconds: float) -> str:
    if found.unstable:
        return "not explored: it is not deterministic even without a fault"
    if not found.possible:
        return "not explored: its operator made no write and was sent no change"
    failed = ", ".join(str(each.trial) for each in found.failures)
    parts = [
        f"{_trials(found.tried)} in {seconds:.1f}s, " + (f"and these failed: {failed}" if failed else "none failed")
    ]
    if found.planned < found.possible:
        parts.append(f"bounded to {found.planned} of {found.possible} possible trials (see --mkp-trials)")
    if found.tried < found.planned:
        parts.append(f"{found.planned - found.tried} left out after a failure")
    if found.unreached:
        parts.append(f"{found.unreached} never reached the point of their fault")
    if found.unconfirmed:
        parts.append(f"these failed once but passed twice after: {', '.join(map(str, found.unconfirmed))}")
    return "; ".join(parts)


def failure(found: Findings, test: str) -> str:
    """The text of the test's failure, or nothing if it has passed. `test` is its name on a command line."""
    if unstable := found.unstable:
        lines = ["The test is not deterministic even without a fault, so it was not explored."]
        if unstable.error:
            lines += ["", "It passed, and then failed when it was run again:", indent(unstable.error, "  ")]
        else:
            patterns = list(dict.fromkeys(each.pattern for each in unstable.differences))[:_MOST_DIFFERENCES]
            lines += _differences("Two runs without a fault ended differently:", unstable.differences)
            lines += ["", f"If that does not matter, add: @pytest.mark.mkp(ignore={patterns})"]
        return "\n".join(lines)
    return "\n\n\n".join("\n".join(_failed_trial(each, test)) for each in found.failures)


def _failed_trial(outcome: Outcome, test: str) -> list[str]:
    assert outcome.trial
    at = next(index for index, call in enumerate(outcome.calls) if call.is_fault)
    lines = [f"The trial {outcome.trial} failed: {outcome.trial.meaning}.", "", "The calls around the fault:"]
    for call in outcome.calls[max(0, at - _CALLS_BEFORE) : at + _CALLS_AFTER]:
        text = f"{call.operator} {call.text}"
        text = text if text.isprintable() else repr(text)
        lines.append(f"> {text}  <- {outcome.trial.fault}" if call.is_fault else f"  {text}")
    lines += _differences("The cluster differs from that of a run without a fault:", outcome.differences)
    if outcome.error:
        lines += ["", "The test failed:", indent(outcome.error, "  ")]
    if outcome.output and outcome.output[0] not in outcome.error:
        lines += ["", *outcome.output]
    return [*lines, "", f"To replay it: {shlex.join(['pytest', test, f'--mkp-replay={outcome.trial}'])}"]


def _differences(heading: str, differences: Sequence[Difference]) -> list[str]:
    rest = len(differences) - _MOST_DIFFERENCES
    shown = [f"  {each}" for each in differences[:_MOST_DIFFERENCES]] + [f"  and {rest} more"] * (rest > 0)
    return ["", heading, *shown] if shown else []


def _trials(count: int) -> str:
    return f"{count} trial{'s' * (count != 1)}"
