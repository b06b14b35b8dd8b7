"""What can go wrong with an expression."""


class CelError(Exception):
    pass


class CompileError(CelError):
    """It does not parse, or its types do not fit."""


class EvaluationError(CelError):
    """It has no value on this input. `false && error` is still false."""


class OverBudget(CelError):
    """It took too many steps or too long. Nothing in the expression can catch this."""


class Interrupted(Exception):
    """The work within `briefly` was not brief. That says nothing about the expression, so this is no `CelError`."""


def excerpt(value: object) -> str:
    """As much of a scalar as belongs in a message."""
    return value[:100] if isinstance(value, str) else str(value)[:100]
