"""Suggestions for a misspelt word."""

from collections.abc import Iterable


def closest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str:
    """The choice that is most like the word, whatever its case; "" if none is near."""
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    return "".join(by_lower[each] for each in get_close_matches(word.lower()[:100], by_lower, 1, cutoff))


def did_you_mean(word: str) -> str:
    """The suffix that suggests `word` in a message, or "" if there is no word."""
    return f' (did you mean "{word}"?)' if word else ""
