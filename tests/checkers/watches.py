"""A watch carries on from its list: a mirror that applies its events is the store at each revision it passes."""

from tests.checkers.history import Log


def check_watch_order(history):
    """Ordered and unique, across reconnections too. No change comes after a bookmark that covered it."""
    for watch in history.watches:
        reached = watch.start.revision
        for event in watch.events:
            if event.state.revision < reached + (event.type != "BOOKMARK"):
                yield f"{_name(watch)} had reached {reached}, and then got {event}"
            reached = max(reached, event.state.revision)


def check_watch_holes(history):
    """Nothing is left out before an event or a bookmark."""
    log = Log(history)
    for watch in history.watches:
        reached = watch.start.revision
        for event, mirror in _replayed(watch):
            for change in log.between(reached, event.state.revision - (event.type != "BOOKMARK")):
                if watch.start.selector.matches(change) or change.key in mirror:
                    yield f"{_name(watch)} skipped {change} before {event}"
            reached = max(reached, event.state.revision)


def check_watch_events(history):
    """Each event's type fits the previous value, and an object that goes is shown as it last was."""
    log = Log(history)
    for watch in history.watches:
        for event, mirror in _replayed(watch):
            if event.type != "BOOKMARK" and (fault := _fault(event, mirror.get(event.state.key), watch, log)):
                yield f"{_name(watch)} got {event}, {fault}"


def _fault(event, previous, watch, log):
    state, matches = event.state, watch.start.selector.matches
    if (event.type == "ADDED") != (previous is None):
        return f"when it held {previous}"
    if event.type != "DELETED":
        return None if matches(state) else "which it does not select"
    if state != previous._replace(revision=state.revision):
        return f"but the object was last {previous}"
    cause = log.at(state.key, state.revision)
    if cause and cause.revision == state.revision:
        return f"but {cause} is still selected" if matches(cause) else None
    return None if log.may_have_gone_unseen(previous) else "but nothing removed it"


def _replayed(watch):
    """Each event, with the objects that the watcher held before it."""
    mirror = {item.key: item for item in watch.start.items}
    for event in watch.events:
        yield event, mirror
        if event.type == "DELETED":
            mirror.pop(event.state.key, None)
        elif event.type != "BOOKMARK":
            mirror[event.state.key] = event.state


def _name(watch):
    return f"the watch of {watch.start.selector} from {watch.start.revision}"
