"""Each key behaves as one register: every operation takes effect at one moment between its call and its answer."""

from collections import defaultdict

from tests.checkers.history import CONFLICT, EXISTS, MISSING, OK, REFUSED, UNKNOWN


def check_linearizable(history):
    by_key = defaultdict(list)
    for operation in history.operations:
        if operation.outcome != REFUSED:
            by_key[operation.key].append(operation)
    for key, operations in by_key.items():
        if stuck := _first_unexplained(operations):
            yield f"no order of the operations on {key} explains {stuck}"


def _first_unexplained(operations):
    """Walks through time, keeping every world that is still possible: a value, and the open calls that are in it."""
    calls = [(each.began, False, each) for each in operations]
    answers = [(each.ended, True, each) for each in operations if each.outcome != UNKNOWN]
    worlds, open_calls = {(None, frozenset())}, set()
    for _, is_answer, operation in sorted(calls + answers, key=lambda moment: moment[:2]):
        if not is_answer:
            open_calls.add(operation)
        elif worlds := _worlds_after(operation, worlds, open_calls):
            open_calls.remove(operation)
        else:
            return operation
    return None


def _worlds_after(answered, worlds, open_calls):
    """Lets open calls take effect, in every order, up to the one that has been answered."""
    after, seen, unexplored = set(), set(worlds), list(worlds)
    while unexplored:
        value, applied = unexplored.pop()
        if answered in applied:
            after.add((value, applied - {answered}))
            continue
        for operation in open_calls - applied:
            if _is_possible(operation, value):
                is_write = operation.verb != "get" and operation.outcome in (OK, UNKNOWN)
                world = (operation.value if is_write else value, applied | {operation})
                if world not in seen:
                    seen.add(world)
                    unexplored.append(world)
    return after


def _is_possible(operation, value):
    if operation.verb == "get" and operation.outcome == OK:
        return operation.answer.value == value
    # One of unknown outcome that failed is one that never takes effect.
    return _outcome_on(operation, value) == (OK if operation.outcome == UNKNOWN else operation.outcome)


def _outcome_on(operation, value):
    if operation.verb == "create":
        return OK if value is None else EXISTS
    if value is None:
        return MISSING
    return OK if operation.expects in (None, value) else CONFLICT
