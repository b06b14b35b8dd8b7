"""The errors of compiling and evaluating an expression."""


class CelError(Exception):
    pass


class CompileError(CelError):
    """The expression has a syntax error or a type error."""


class EvaluationError(CelError):
    """The expression fails on this input. Logical operators can absorb this: `false && error` is false."""


class OverBudget(CelError):
    """The evaluation took too many steps or too long. Nothing in the expression can absorb this."""


class Interrupted(Exception):
    """The work within `briefly` exceeded its limit. The expression is not at fault, so this is no `CelError`."""


def excerpt(value: object) -> str:
    """A scalar, shortened for use in a message."""
    return value[:100] if isinstance(value, str) else str(value)[:100]
