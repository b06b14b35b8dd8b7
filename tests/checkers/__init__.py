"""Checks of what concurrent clients saw. Each takes a `History` and yields what is wrong with it, in words."""

from tests.checkers.linearizable import check_linearizable
from tests.checkers.lists import check_lists
from tests.checkers.watches import check_watch_events, check_watch_holes, check_watch_order
from tests.checkers.writes import check_nothing_invented, check_nothing_lost, check_revisions

CHECKERS = (
    check_linearizable,
    check_nothing_lost,
    check_nothing_invented,
    check_revisions,
    check_lists,
    check_watch_order,
    check_watch_holes,
    check_watch_events,
)


def violations(history):
    return [f"{check.__name__}: {each}" for check in CHECKERS for each in check(history)]
