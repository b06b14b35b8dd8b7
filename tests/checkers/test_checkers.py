"""Each checker passes a history that is right, and fails one that is wrong in the way that it looks for."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checkers import (
    check_linearizable,
    check_lists,
    check_nothing_invented,
    check_nothing_lost,
    check_revisions,
    check_watch_events,
    check_watch_holes,
    check_watch_order,
    violations,
)
from tests.checkers.history import (
    CONFLICT,
    EXISTS,
    MISSING,
    OK,
    REFUSED,
    UNKNOWN,
    Event,
    History,
    Listing,
    Operation,
    Page,
    Selector,
    State,
    Watch,
)

ALL, RED = Selector(), Selector(color="red")
# The true log. The write of revision N is under way from the time N to N + 0.5.
A1, B2, A3 = State("a", 1, "a1", "red"), State("b", 2, "b2", "red"), State("a", 3, "a3", "red")
A4, A5, B6 = State("a", 4, "a4", "blue"), State("a", 5, "a5", "red"), State("b", 6, "b2", "red", deleted=True)


def wrote(verb, state, expects=None):
    value = None if state.deleted else state.value
    return Operation(verb, state.key, state.revision, state.revision + 0.5, OK, value, expects, state)


def read(state, at, key="a"):
    return Operation("get", key, at, at + 0.1, OK if state else MISSING, answer=state)


def tried(verb, outcome, at, value=None, expects=None, key="a"):
    return Operation(verb, key, at, at + 0.1, outcome, value, expects)


def listed(revision, *items, selector=ALL):
    return Listing(selector, revision + 0.6, [Page(revision, list(items))])


def gone(state, revision):
    return Event("DELETED", state._replace(revision=revision))


def bookmark(revision):
    return Event("BOOKMARK", State("/", revision, ""))


WRITES = [
    wrote("create", A1),
    wrote("create", B2),
    wrote("patch", A3),
    wrote("update", A4, "a3"),
    wrote("update", A5, "a4"),
    wrote("delete", B6, "b2"),
]
RED_EVENTS = [Event("ADDED", B2), Event("MODIFIED", A3), gone(A3, 4), bookmark(4), Event("ADDED", A5), gone(B2, 6)]


def history(*more, listing=None, events=RED_EVENTS, final=(A5,)):
    paged = Listing(ALL, 3.6, [Page(3, [A3]), Page(3, [B2])])
    watch = Watch(listed(1, A1, selector=RED), list(events))
    return History([*WRITES, *more], [paged, listing or paged], [watch], listed(9, *final))


def events_with(index, *instead):
    return history(events=[*RED_EVENTS[:index], *instead, *RED_EVENTS[index + 1 :]])


A7 = State("a", 7, "a7", "red")
MAYBE_A7, MAYBE_DELETED = tried("patch", UNKNOWN, 7, "a7"), tried("delete", UNKNOWN, 7, expects="a5")
RIGHT = {
    "as it happened": history(),
    "either value while a write is under way": history(read(A1, 3.1), read(A3, 3.3)),
    "refusals with a reason": history(tried("create", EXISTS, 7, "x"), tried("update", CONFLICT, 7, "y", "a4")),
    "an unknown write that never happens": history(MAYBE_A7, read(A5, 8)),
    "an unknown write that happens late": history(MAYBE_A7, read(A5, 8), read(A7, 9), final=[A7]),
    "an unknown write that only a conflict shows": history(
        MAYBE_A7, tried("update", CONFLICT, 8, "x", "a5"), final=[A7]
    ),
    "an unknown deletion": history(MAYBE_DELETED, read(None, 8), events=[*RED_EVENTS, gone(A5, 7)], final=[]),
    "a list of an old revision, when asked for": history(listing=listed(2, A1, B2)._replace(began=8, exactly_at=2)),
    "a watch that has not caught up": history(events=RED_EVENTS[:2]),
}
WRONG = {
    check_linearizable: {
        "a stale read": history(read(A4, 7)),
        "a read from the future": history(read(A5, 4.6)),
        "reads that go back during a write": history(read(A3, 3.1), read(A1, 3.3)),
        "a deleted key that is back": history(read(B2, 7, "b")),
        "two winners of one comparison": history(wrote("update", A7, "a4")),
        "two creates": history(wrote("create", A7)),
        "a conflict without a cause": history(tried("update", CONFLICT, 7, "x", "a5")),
        "a key that is not found": history(tried("patch", MISSING, 7, "x")),
        "an unknown write that is undone": history(MAYBE_A7, read(A7, 8), read(A5, 9)),
        "an unknown write before its call": history(MAYBE_A7, read(A7, 6)),
        "an unknown write that could not win": history(tried("update", UNKNOWN, 7, "a7", "a4"), read(A7, 8)),
    },
    check_nothing_lost: {
        "a key is missing": history(final=[]),
        "the last write is missing": history(final=[A4]),
        "a deletion is missing": history(final=[A5, B2]),
        "an unknown write was read, and is missing": history(MAYBE_A7, read(A7, 8)),
        "the unknown deletion was of an older value": history(tried("delete", UNKNOWN, 7, expects="a4"), final=[]),
    },
    check_nothing_invented: {
        "nobody wrote it": history(final=[A7]),
        "it was refused": history(tried("patch", REFUSED, 7, "a7"), final=[A7]),
        "it had lost": history(tried("update", CONFLICT, 7, "a7", "a4"), final=[A7]),
    },
    check_revisions: {
        "one is used twice": history(wrote("create", State("c", 6, "c6"))),
        "one write has two": history(read(A5._replace(revision=7), 8)),
        "they go back": history(wrote("patch", State("a", 8, "a8")), wrote("patch", A7)._replace(began=9, ended=10)),
    },
    check_lists: {
        "an item is too old": history(listing=listed(3, A1, B2)),
        "an item is too new": history(listing=listed(2, A3, B2)),
        "an item is missing": history(listing=listed(3, A3)),
        "an item was deleted": history(listing=listed(6, A5, B2)),
        "an item is not selected": history(listing=listed(4, A4, B2, selector=RED)),
        "an item comes twice": history(listing=Listing(ALL, 3.6, [Page(3, [A3]), Page(3, [A3, B2])])),
        "the pages differ in revision": history(listing=Listing(ALL, 3.6, [Page(3, [A3]), Page(4, [B2])])),
        "a later page shows a later state": history(listing=Listing(ALL, 5.6, [Page(5, [A5]), Page(5, [])])),
        "it is stale": history(listing=listed(2, A1, B2)._replace(began=8)),
        "it is not the one asked for": history(listing=listed(2, A1, B2)._replace(exactly_at=1)),
    },
    check_watch_order: {
        "two are swapped": history(events=[RED_EVENTS[1], RED_EVENTS[0]]),
        "one is repeated on resuming": events_with(1, RED_EVENTS[1], RED_EVENTS[1]),
        "one was in the list": history(events=[Event("MODIFIED", A1)]),
        "one follows a bookmark that covers it": events_with(3, bookmark(5)),
        "a bookmark goes back": events_with(3, bookmark(3)),
    },
    check_watch_holes: {
        "an addition": events_with(0),
        "a change": events_with(1),
        "leaving the selection": events_with(2),
        "a deletion, before a bookmark": events_with(5, bookmark(6)),
    },
    check_watch_events: {
        "entering the selection is a change": events_with(4, Event("MODIFIED", A5)),
        "a change is an addition": events_with(1, Event("ADDED", A3)),
        "leaving the selection is a change": events_with(2, Event("MODIFIED", A4)),
        "leaving the selection shows the new value": events_with(2, Event("DELETED", A4)),
        "leaving the selection shows an older value": events_with(2, gone(A1, 4)),
        "a change is a deletion": events_with(1, gone(A1, 3)),
        "a deletion without a cause": history(events=[*RED_EVENTS, gone(A5, 7)]),
        "a deletion of what is not held": history(events=[*RED_EVENTS, gone(B2, 7)]),
    },
}


@pytest.mark.parametrize("case", RIGHT)
def test_a_right_history_passes(case):
    assert violations(RIGHT[case]) == []


@pytest.mark.parametrize(("check", "case"), [(check, case) for check in WRONG for case in WRONG[check]])
def test_a_wrong_history_fails(check, case):
    assert list(check(WRONG[check][case]))


@st.composite
def operations(draw):
    began, value = draw(st.integers(0, 6)), st.sampled_from("xyz")
    span = began, began + draw(st.integers(0, 3)) + 0.5
    if draw(st.booleans()):
        return Operation("get", "a", *span, OK, answer=State("a", 0, draw(value)))
    return Operation("update", "a", *span, draw(st.sampled_from([OK, CONFLICT, UNKNOWN])), draw(value), draw(value))


def works_in_order(order):
    value = "x"
    for place, each in enumerate(order):
        if any(later.outcome != UNKNOWN and later.ended < each.began for later in order[place:]):
            return False
        if each.verb == "get":
            is_right = each.answer.value == value
        else:
            is_right = each.outcome in (UNKNOWN, OK if each.expects == value else CONFLICT)
            value = each.value if each.expects == value else value
        if not is_right:
            return False
    return True


@given(st.lists(operations(), max_size=5, unique=True))
def test_the_search_agrees_with_trying_every_order(some):
    first = Operation("create", "a", -2, -1, OK, "x")
    is_linearizable = not list(check_linearizable(History([first, *some])))
    assert is_linearizable == any(map(works_in_order, permutations(some)))
