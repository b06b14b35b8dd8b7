"""The errors of compiling and evaluating an expression."""

_LONGEST_LINE_SHOWN = 16384
_LONGEST_VALUE_SHOWN = 1000


class CelError(Exception):
    pass


class CompileError(CelError):
    """The expression has a syntax error or a type error."""


class PlanError(CompileError):
    """The expression is well typed, but a constant part of it fails, such as `int('one')`."""


class Mistake(Exception):
    """One syntax error or type error, at an offset in the text."""

    def __init__(self, offset: int, message: str) -> None:
        self.offset, self.message = offset, message

    def shown_in(self, text: str) -> str:
        """The message, with the line of the text and a mark under the place."""
        *above, before = text[: self.offset].split("\n")
        line = before + text[self.offset :].partition("\n")[0]
        heading = f"ERROR: <input>:{len(above) + 1}:{len(before) + 1}: {self.message}"
        if not text or len(line) > _LONGEST_LINE_SHOWN:
            return heading
        dots = "".join("." if each.isascii() else "\uff0e" for each in before)
        mark = "^" if line[len(before) : len(before) + 1].isascii() else "\uff3e"
        return f"{heading}\n | {line.expandtabs(1)}\n | {dots}{mark}"


class EvaluationError(CelError):
    """The expression fails on this input. Logical operators can absorb this: `false && error` is false."""


class OverBudget(CelError):
    """The evaluation took too many steps or too long. Nothing in the expression can absorb this."""


class Interrupted(Exception):
    """The work within `briefly` exceeded its limit. The expression is not at fault, so this is no `CelError`."""


def excerpt(value: object) -> str:
    """A scalar, shortened for use in a message."""
    return str(value)[:_LONGEST_VALUE_SHOWN]
