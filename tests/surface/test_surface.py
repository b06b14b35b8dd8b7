"""What users rely on is pinned in pinned.txt, so that no break passes unseen."""

from tests.surface.surface import PINNED, surface


def test_nothing_public_has_gone_or_changed():
    gone = set(PINNED.read_text().splitlines()) - set(surface())
    assert not gone, "\n".join(["These would break what users have written:", *sorted(gone)])


def test_everything_public_is_pinned():
    new = set(surface()) - set(PINNED.read_text().splitlines())
    assert not new, "\n".join(["Add these to pinned.txt, or run `python -m tests.surface.surface`:", *sorted(new)])
