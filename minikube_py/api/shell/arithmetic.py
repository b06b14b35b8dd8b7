"""Evaluates $((...)): whole numbers with + - * / %, brackets and comparisons."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from minikube_py.api.shell.tree import Unplayable

# Within these characters Python reads an expression as the shell does, but for ++ and --.
_PLAIN = re.compile(r"(?!.*(\+\+|--))[A-Za-z0-9_ +*/%()<>=!-]{1,200}")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})")


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATORS: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _quotient,
    ast.Mod: lambda left, right: left - right * _quotient(left, right),
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def evaluate(text: str, variables: Mapping[str, str]) -> int:
    try:
        return _value(_parsed(text.strip()), variables)
    except (SyntaxError, ValueError, KeyError, ZeroDivisionError):
        raise Unplayable(f"mkp cannot work out $(({text}))") from None


@lru_cache(maxsize=256)
def _parsed(text: str) -> ast.expr:
    if not _PLAIN.fullmatch(text) or re.search(r"\b[0-9]+[A-Za-z_]", text):
        raise ValueError
    return ast.parse(text, mode="eval").body


def _value(node: ast.expr, variables: Mapping[str, str]) -> int:
    match node:
        case ast.Constant(value=int() as number) if not isinstance(number, bool):
            return number
        case ast.Name(id=name) if name != "RANDOM" and _NUMBER.fullmatch(text := variables.get(name) or "0"):
            return int(text)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, variables)
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            result = _OPERATORS[type(sign)](_value(left, variables), _value(right, variables))
            return (result + 2**63) % 2**64 - 2**63
    raise ValueError
