"""Acknowledged writes stay, nothing else appears, and revisions put them all in one order."""

from bisect import bisect_left
from itertools import accumulate, pairwise

from tests.checkers.history import OK, UNKNOWN, Log


def check_nothing_lost(history):
    log, final = Log(history), {item.key: item for item in history.final.items}
    for key, changes in log.by_key.items():
        last = changes[-1]
        if key in final and final[key] != last:
            yield f"{last} was seen, yet the key ended as {final[key]}"
        elif key not in final and not last.deleted and not log.may_have_gone_unseen(last):
            yield f"{last} is missing at the end"


def check_nothing_invented(history):
    written = {(each.key, each.value) for each in history.operations if each.outcome in (OK, UNKNOWN)}
    for change in Log(history).changes:
        if (change.key, change.value) not in written:
            yield f"{change} was seen, but no write that may have happened holds it"


def check_revisions(history):
    changes, first_sight = Log(history).changes, {}
    for one, other in pairwise(changes):
        if one.revision == other.revision:
            yield f"one revision is used twice: {one} and {other}"
    for change in changes:
        if not change.deleted and first_sight.setdefault(change.value, change) != change:
            yield f"one write happened twice: {first_sight[change.value]} and {change}"
    newest_by = newest_revision_by(history)
    for each in history.operations:
        if each.is_acknowledged_write and each.answer.revision <= newest_by(each.began):
            yield f"the revision {newest_by(each.began)} had been given out before {each}"


def newest_revision_by(history):
    """A function from a time to the newest revision that an operation had been answered with by then."""
    answers = sorted((each.ended, each.answer.revision) for each in history.operations if each.answer)
    times, newest = [time for time, _ in answers], [0, *accumulate((revision for _, revision in answers), max)]
    return lambda time: newest[bisect_left(times, time)]
