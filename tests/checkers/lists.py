"""A list, with all its pages, is the store at one revision."""

from tests.checkers.history import Log
from tests.checkers.writes import newest_revision_by


def check_lists(history):
    log, newest_by = Log(history), newest_revision_by(history)
    keys_within = {}
    for listing in history.all_listings():
        prefix, name = listing.selector.prefix, f"the list at {listing.revision}"
        if len({page.revision for page in listing.pages}) > 1:
            yield f"{name} has pages of other revisions"
        if listing.exactly_at not in (0, listing.revision):
            yield f"{name} was asked for at {listing.exactly_at}"
        if not listing.exactly_at and listing.revision < newest_by(listing.began):
            yield f"{name} is stale: {newest_by(listing.began)} had been acknowledged"
        if (keys := [item.key for item in listing.items]) != sorted(set(keys)):
            yield f"{name} repeats a key, or is out of order"
        if prefix not in keys_within:
            keys_within[prefix] = {key for key in log.by_key if key.startswith(prefix)}
        yield from (f"{name} {fault}" for fault in _differences(listing, log, keys_within[prefix]))


def _differences(listing, log, keys):
    for item in listing.items:
        if not listing.selector.matches(item):
            yield f"holds {item}, which it does not select"
        elif item != (true := log.at(item.key, listing.revision)):
            yield f"holds {item} in place of {true}"
    for key in keys - {item.key for item in listing.items}:
        true = log.at(key, listing.revision)
        if true and listing.selector.matches(true) and not log.may_have_gone_unseen(true):
            yield f"lacks {true}"
