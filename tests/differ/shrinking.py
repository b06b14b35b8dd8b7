"""Makes a case smaller for as long as it still shows the same difference."""

from dataclasses import replace

_MOST_TRIES = 60


async def shrunk(case, still_differs):
    tries, passed = 0, 0
    while tries < _MOST_TRIES:
        for number, smaller in enumerate(_smaller_cases(case)):
            if number < passed:
                continue  # That part was needed before, and most likely still is.
            tries += 1
            if await still_differs(smaller):
                case, passed = smaller, number
                break
            if tries >= _MOST_TRIES:
                break
        else:
            break
    return case


def _smaller_cases(case):
    steps = case.steps
    for index in reversed(range(len(steps) - 1)):
        if steps[index].until is None:
            yield replace(case, steps=(*steps[:index], *steps[index + 1 :]))
    for index, step in reversed(list(enumerate(steps))):
        for body in _smaller_values(step.body) if step.until is None else ():
            yield replace(case, steps=(*steps[:index], replace(step, body=body), *steps[index + 1 :]))


def _smaller_values(value):
    """The value with one field or item left out, the outermost first. A name stays, since the cleanup needs it."""
    if isinstance(value, dict):
        for key in (each for each in value if each not in ("apiVersion", "kind", "name")):
            yield {other: each for other, each in value.items() if other != key}
        for key, inner in value.items():
            yield from (value | {key: each} for each in _smaller_values(inner))
    elif isinstance(value, list):
        for index in range(len(value)):
            yield [*value[:index], *value[index + 1 :]]
        for index, inner in enumerate(value):
            yield from ([*value[:index], each, *value[index + 1 :]] for each in _smaller_values(inner))
