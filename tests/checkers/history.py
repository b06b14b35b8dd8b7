"""What clients saw. Every write carries a value that no other does, so whatever is read names the write behind it."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

OK, MISSING, EXISTS, CONFLICT = "ok", "missing", "exists", "conflict"
REFUSED = "refused"  # The server said that the write left no trace.
UNKNOWN = "unknown"  # It may have happened, or may yet.


class State(NamedTuple):
    """One key at one revision."""

    key: str
    revision: int
    value: str
    color: str = ""  # A label, which selectors ask about.
    deleted: bool = False


class Operation(NamedTuple):
    verb: str  # get, create, patch, or one of the two that compare first: update and delete.
    key: str
    began: float
    ended: float
    outcome: str
    value: str | None = None  # What it writes.
    expects: str | None = None  # The value whose revision it names as its precondition.
    answer: State | None = None

    @property
    def is_acknowledged_write(self):
        return self.verb != "get" and self.outcome == OK


class Selector(NamedTuple):
    prefix: str = ""  # Of keys.
    color: str = ""

    def matches(self, state):
        return not state.deleted and state.key.startswith(self.prefix) and self.color in ("", state.color)


class Page(NamedTuple):
    revision: int
    items: list[State]


class Listing(NamedTuple):
    selector: Selector
    began: float
    pages: list[Page]
    exactly_at: int = 0  # The revision that was asked for, if it was not the newest.

    @property
    def revision(self):
        return self.pages[0].revision

    @property
    def items(self):
        return [item for page in self.pages for item in page.items]


class Event(NamedTuple):
    type: str
    state: State  # Of a bookmark, only the revision counts.


@dataclass
class Watch:
    """A list and what followed it, over as many connections as that took. Each resumed after the last event."""

    start: Listing
    events: list[Event] = field(default_factory=list)
    connections: int = 0
    expired: bool = False


@dataclass
class History:
    operations: list[Operation] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    watches: list[Watch] = field(default_factory=list)
    final: Listing | None = None  # Of everything, when the faults and the writes had ended.

    def all_listings(self):
        return [*self.listings, *(watch.start for watch in self.watches), *filter(None, [self.final])]

    def sightings(self):
        """Every state that anyone was shown. A DELETED event is not one: its object may only have left a selection."""
        yield from (each.answer for each in self.operations if each.answer)
        for listing in self.all_listings():
            yield from listing.items
        for watch in self.watches:
            yield from (state for change, state in watch.events if change in ("ADDED", "MODIFIED"))

    def summary(self):
        acknowledged = sum(each.is_acknowledged_write for each in self.operations)
        unknown = sum(each.outcome == UNKNOWN for each in self.operations)
        refused = sum(each.outcome == REFUSED for each in self.operations)
        paged = sum(len(each.pages) > 1 for each in self.all_listings())
        events = [event for watch in self.watches for event in watch.events]
        return (
            f"{len(self.operations):,} operations ({acknowledged:,} acknowledged writes, {unknown:,} of unknown "
            f"outcome, {refused:,} refused), {len(self.all_listings()):,} lists ({paged:,} paged), "
            f"{len(events):,} watch events ({sum(each.type == 'BOOKMARK' for each in events):,} bookmarks) over "
            f"{sum(each.connections for each in self.watches):,} connections, "
            f"{sum(each.expired for each in self.watches):,} watches ended by a 410"
        )


class Log:
    """The store's log, as far as a history shows it. Only a write of unknown outcome can be missing from it."""

    def __init__(self, history):
        self.changes = sorted(set(history.sightings()), key=_revision)
        self.by_key = defaultdict(list)
        for change in self.changes:
            self.by_key[change.key].append(change)
        seen = {change.value for change in self.changes}
        unseen = (each for each in history.operations if each.outcome == UNKNOWN and each.value not in seen)
        self._in_doubt = {each.expects for each in unseen}

    def between(self, after, through):
        return self.changes[_place(self.changes, after) : _place(self.changes, through)]

    def at(self, key, revision):
        """The key's last known change by then."""
        return self.by_key[key][place - 1] if (place := _place(self.by_key[key], revision)) else None

    def may_have_gone_unseen(self, state):
        """Whether a write that nobody saw may have deleted it, or changed its color. No patch does either."""
        return state.value in self._in_doubt


def _revision(state):
    return state.revision


def _place(changes, revision):
    return bisect_right(changes, revision, key=_revision)
