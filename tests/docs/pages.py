"""The manual's pages, taken apart into prose and steps."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    each.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "docs/**/*.md", "examples/**/*.md")
    for each in sorted(ROOT.glob(pattern))
    if ".pytest_cache" not in each.parts
]

_FENCED = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
_PROMPTED = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    """One command of a shell block, or the whole of any other block."""

    language: str
    text: str
    shown: str | None = None  # What a `console` block says that the command prints.


def prose(page):
    text = _FENCED.sub("", (ROOT / page).read_text())
    assert not re.search(r"```|~~~", text), f"{page} has a block that is indented, left open or fenced by tildes"
    return text


def steps(page):
    for language, text in _FENCED.findall((ROOT / page).read_text()):
        if language == "sh":
            yield from (Step("sh", line) for line in text.splitlines() if line and not line.startswith("#"))
        elif language == "console" and text.startswith("$ "):
            yield from (Step("sh", command, shown) for command, shown in _PROMPTED.findall(text))
        else:
            yield Step(language, text)
