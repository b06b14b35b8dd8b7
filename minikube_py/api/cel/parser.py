"""CEL's grammar, and the tree that is built from it."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex
from platformdirs import user_cache_path

from minikube_py.api.cel.errors import CompileError, Mistake
from minikube_py.api.cel.macros import expanded, message_call
from minikube_py.api.cel.schemas import RESERVED
from minikube_py.api.cel.tree import Call, Constant, Entry, List, Map, Name, Node, Select, children
from minikube_py.api.cel.values import UInt

LONGEST_EXPRESSION = 100_000
DEEPEST_EXPRESSION = 250

_ESCAPE = r"""\\(?:[abfnrtv"'\\?`]|[0-3][0-7]{2}|[xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})"""
_TEXT = "|".join(
    [rf"[rR]{quote * 3}[\s\S]*?{quote * 3}|{quote * 3}(?:\\.|[^\\])*?{quote * 3}" for quote in "'\""]
    + [rf"[rR]{quote}[^{quote}\n\r]*{quote}|{quote}(?:\\.|[^\\{quote}\n\r])*{quote}" for quote in "'\""]
)
_GRAMMAR = rf"""
?expression: either | either QUESTION either ":" expression -> conditional
?either: both (OR both)*
?both: relation (AND relation)*
?relation: sum | relation RELATION sum -> binary
?sum: product | sum (PLUS | MINUS) product -> binary
?product: unary | product TIMES unary -> binary
?unary: member | NOT+ member -> prefixed | MINUS+ member -> prefixed
?member: NUMBER -> number
    | TEXT -> text
    | KEYWORD -> keyword
    | name
    | name LPAR [arguments] ")" -> function
    | LPAR expression ")" -> nested
    | LSQB [items] _comma "]" -> sequence
    | LBRACE [entries] _comma "}}" -> map
    | member LBRACE [entries] _comma "}}" -> message
    | member DOT NAME -> select
    | member DOT QUESTION NAME -> select
    | member DOT NAME LPAR [arguments] ")" -> method
    | member LSQB item "]" -> index
name: DOT? NAME
arguments: expression | arguments "," expression
items: item | items "," item
entries: entry | entries "," entry
entry: item ":" expression
item: QUESTION? expression
_comma: ","?

TEXT.3: /[bB]?(?:{_TEXT})/
NUMBER.3: /0x[0-9a-fA-F]+[uU]?|[0-9]+[uU]|(?:[0-9]*\.)?[0-9]+(?:[eE][-+]?[0-9]+)?/
KEYWORD.2: /(?:true|false|null)(?![A-Za-z0-9_])/
RELATION.2: /[<>]=?|[=!]=|in(?![A-Za-z0-9_])/
SPACE.2: /[\t\n\f\r ]+|\/\/[^\n]*/
NAME: /[A-Za-z_][A-Za-z0-9_]*/
TIMES: /[*\/%]/
OR: "||"
AND: "&&"
PLUS: "+"
MINUS: "-"
NOT: "!"
QUESTION: "?"
DOT: "."
LPAR: "("
LSQB: "["
LBRACE: "{{"
%ignore SPACE
"""

_ENDS_OF_OPERANDS = {"NUMBER", "TEXT", "KEYWORD", "NAME", "RPAR", "RSQB", "RBRACE"}
_NESTING = {"LPAR": 1, "LSQB": 1, "LBRACE": 1, "RPAR": -1, "RSQB": -1, "RBRACE": -1}
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_AN_OPERAND = (
    "{'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}"
)


def parse(text: str, allows_bind: bool = False) -> Node:
    """Returns the tree, or raises the first Mistake."""
    if len(text) > LONGEST_EXPRESSION:
        limit = f"size: {len(text)}, limit {LONGEST_EXPRESSION}"
        raise CompileError(f"ERROR: <input>:-1:0: expression code point size exceeds limit: {limit}")
    try:
        tree: Any = _parser(allows_bind).parse(text)
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
        unread = text[at:].partition("\n")[0] if text[at] in "'\"" else text[at : at + 1 + (text[at] in "=&|")]
        raise Mistake(at, f"Syntax error: token recognition error at: '{unread}'") from None
    except UnexpectedToken as error:
        at, found = (len(text), "<EOF>") if error.token.type == "$END" else (error.token.start_pos, error.token)
        wanted = _AN_OPERAND if "NUMBER" in error.expected else "IDENTIFIER" if "NAME" in error.expected else "<EOF>"
        raise Mistake(at, f"Syntax error: mismatched input '{found}' expecting {wanted}") from None
    assert isinstance(tree, Node)
    return tree


@cache
def _parser(allows_bind: bool) -> Lark:
    """The parser. Its tables take 50 ms to make, so lark keeps them in the user's cache, if it can write there."""
    tables = user_cache_path("mkp") / "cel-grammar"
    with suppress(OSError):
        tables.parent.mkdir(parents=True, exist_ok=True)
    builder = _Builder(allows_bind)
    return Lark(
        _GRAMMAR,
        start="expression",
        parser="lalr",
        lexer="basic",
        postlex=_Tokens(),
        transformer=builder,
        cache=str(tables),
    )


class _Tokens(PostLex):
    """Limits the nesting of brackets, and joins a sign to its number, since the lowest int has no positive twin."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth, previous, sign = 0, "", None
        for token in stream:
            if (depth := depth + _NESTING.get(token.type, 0)) >= DEEPEST_EXPRESSION:
                raise CompileError(f"ERROR: <input>:-1:0: expression recursion limit exceeded: {DEEPEST_EXPRESSION}")
            if sign and token.type == "NUMBER" and token[-1] not in "uU":
                token = Token.new_borrow_pos("NUMBER", f"-{token}", sign)
            elif sign:
                yield sign
            sign = token if token.type == "MINUS" and previous not in _ENDS_OF_OPERANDS else None
            previous = token.type
            if not sign:
                yield token
        if sign:
            yield sign


class _Builder(Transformer[Token, Node]):
    """Makes a node from the parts of each rule of the grammar, as soon as that is read."""

    def __init__(self, allows_bind: bool) -> None:
        self._allows_bind = allows_bind

    def conditional(self, parts: list[Any]) -> Node:
        condition, mark, then, otherwise = parts
        return _measured(Call(mark.start_pos, "_?_:_", [condition, then, otherwise]))

    def either(self, parts: list[Any]) -> Node:
        """Builds a balanced tree, so that a long chain of `||` or `&&` is not deep."""
        if len(parts) == 1:
            only: Node = parts[0]
            return only
        middle = len(parts) // 4 * 2 + 1
        sides = [self.either(parts[:middle]), self.either(parts[middle + 1 :])]
        return _measured(Call(parts[middle].start_pos, f"_{parts[middle]}_", sides), 0)

    both = either

    def binary(self, parts: list[Any]) -> Node:
        left, symbol, right = parts
        return _measured(Call(symbol.start_pos, "@in" if symbol == "in" else f"_{symbol}_", [left, right]))

    def prefixed(self, parts: list[Any]) -> Any:
        *symbols, operand = parts
        return _measured(Call(symbols[0].start_pos, f"{symbols[0]}_", [operand]), 0) if len(symbols) % 2 else operand

    def number(self, parts: list[Any]) -> Node:
        return Constant(parts[0].start_pos, _number(parts[0], parts[0].start_pos))

    def text(self, parts: list[Any]) -> Node:
        return Constant(parts[0].start_pos, _text(parts[0], parts[0].start_pos))

    def keyword(self, parts: list[Any]) -> Node:
        return Constant(parts[0].start_pos, {"true": True, "false": False}.get(str(parts[0])))

    def name(self, parts: list[Any]) -> Node:
        if parts[-1] in RESERVED:
            raise Mistake(parts[0].start_pos, f"reserved identifier: {parts[-1]}")
        return Name(parts[-1].start_pos, "".join(parts))

    def function(self, parts: list[Any]) -> Node:
        name, opening, arguments = parts
        return _measured(expanded(Call(opening.start_pos, name.text, arguments or []), self._allows_bind), 0)

    def method(self, parts: list[Any]) -> Node:
        target, _, name, opening, arguments = parts
        call = Call(opening.start_pos, str(name), arguments or [], target)
        node = expanded(call, self._allows_bind)
        node.depth = _measured(call).depth
        return node

    def select(self, parts: list[Any]) -> Node:
        operand, dot, *optional, name = parts
        if optional:
            return _measured(Call(dot.start_pos, "_?._", [operand, Constant(name.start_pos, str(name))]))
        return _measured(Select(dot.start_pos, operand, str(name)))

    def index(self, parts: list[Any]) -> Node:
        operand, opening, (key, is_optional) = parts
        return _measured(Call(opening.start_pos, "_[?_]" if is_optional else "_[_]", [operand, key]))

    def nested(self, parts: list[Any]) -> Any:
        return parts[1]

    def item(self, parts: list[Any]) -> tuple[Node, bool]:
        return parts[-1], len(parts) > 1

    def entry(self, parts: list[Any]) -> Entry:
        (key, is_optional), value = parts
        return Entry(key, value, is_optional)

    def arguments(self, parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts
        parts[0].append(parts[1])
        return parts[0]

    items = entries = arguments

    def map(self, parts: list[Any]) -> Node:
        return _measured(Map(parts[0].start_pos, parts[1] or []), 0)

    def message(self, parts: list[Any]) -> Node:
        return _measured(message_call(parts[1].start_pos, parts[0], parts[2] or []), 0)

    def sequence(self, parts: list[Any]) -> Node:
        items = parts[1] or []
        optional = frozenset(index for index, (_, is_optional) in enumerate(items) if is_optional)
        return _measured(List(parts[0].start_pos, [item for item, _ in items], optional), 0)


def _measured(node: Node, levels: int = 1) -> Node:
    node.depth = levels + max((each.depth for each in children(node)), default=0)
    if node.depth > DEEPEST_EXPRESSION:
        raise CompileError("ERROR: <input>:-1:0: max recursion depth exceeded")
    return node


def _number(text: str, offset: int) -> int | float:
    if "x" not in text and re.search("[.eE]", text):
        if math.isinf(real := float(text)):
            raise Mistake(offset, "invalid double literal")
        return real
    is_unsigned = text[-1] in "uU"
    digits = re.sub("^(-?)0+(?=[0-9])", r"\1", text.rstrip("uU"))
    whole = int(digits, 0) if len(digits) < 1000 else 2**64
    if whole not in (range(2**64) if is_unsigned else range(-(2**63), 2**63)):
        raise Mistake(offset, f"invalid {'uint' if is_unsigned else 'int'} literal")
    return UInt(whole) if is_unsigned else whole


def _text(literal: str, offset: int) -> str | bytes:
    quoted = literal.lstrip("bBrR")
    prefix = literal[: -len(quoted)].lower()
    quotes = 3 if len(quoted) >= 6 and quoted[:3] == quoted[0] * 3 else 1
    body, is_bytes = re.sub("\r\n?", "\n", quoted[quotes:-quotes]), "b" in prefix

    def unescaped(escape: re.Match[str]) -> str:
        code = escape[0][1:]
        if not code:
            raise Mistake(offset, f"Syntax error: token recognition error at: '{literal[:100]}'")
        if len(code) == 1:
            return _CONTROLS.get(code, code)
        point = int(code, 8) if code.isdigit() else int(code[1:], 16)
        if code[0] in "uU" and is_bytes:
            raise Mistake(offset, "unable to unescape string")
        if point > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
            raise Mistake(offset, "invalid unicode code point")
        return chr(point)

    try:
        data = body.encode()
    except UnicodeEncodeError:
        raise Mistake(offset, "invalid unicode code point") from None
    body = data.decode("latin-1") if is_bytes else body  # One character for each byte, as an escape has.
    body = body if "r" in prefix else re.sub(rf"{_ESCAPE}|\\", unescaped, body)
    return body.encode("latin-1") if is_bytes else body
