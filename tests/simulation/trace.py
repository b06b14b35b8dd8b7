"""A run's story for people: a line for each action, fault and change."""

from minikube_py.api import to_dict
from tests.simulation.record import Change

_NOISE = ("managedFields", "lastTransitionTime", "lastUpdateTime", "containerStatuses", "observedGeneration", "uid")
_LONGEST_LINE = 400


def lines(story, began):
    for entry in story:
        time, text = (entry.time, _describe(entry)) if isinstance(entry, Change) else entry
        yield f"{time - began:9.3f}  {text}"[:_LONGEST_LINE]


def _describe(change):
    subject = f"{change.resource}/{change.object.key}"
    if change.new is None:
        return f"#{change.revision} {change.writer} removes {subject}"
    if change.old is None:
        return f"#{change.revision} {change.writer} creates {subject} ({change.new.metadata.uid[:8]})"
    old, new = (dict(_leaves(to_dict(each))) for each in (change.old, change.new))
    differences = [f"{path}={new.get(path)}" for path in new | old if old.get(path) != new.get(path)]
    return f"#{change.revision} {change.writer} changes {subject}: {' '.join(differences)}"


def _leaves(value, path=""):
    """Paths leave out `metadata` and `status`, and name a condition by its type."""
    if not isinstance(value, dict):
        yield path.removeprefix(".metadata").removeprefix(".status")[1:], value
        return
    for name, inner in value.items():
        if name == "conditions" and isinstance(inner, list):
            yield from ((each["type"], f"{each['status']}({each.get('reason', '')})") for each in inner)
        elif name not in _NOISE:
            yield from _leaves(inner, f"{path}.{name}")
