"""The grammar of the scripts that can be played. Whatever it leaves out, such as a function, fails to parse."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken
from platformdirs import user_cache_path

from minikube_py.api.shell import tree
from minikube_py.api.shell.tree import Node, Text, Unplayable, Word

LONGEST_SCRIPT = 64 * 1024
_DEEPEST_TREE = 60

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_ESCAPE, _SINGLE, _BACKTICKS = r"\\[\s\S]", r"'[^']*+'", r"`[^`\\]*+`"


def _nested(depth: int) -> tuple[str, str, str]:
    """Patterns for (...), ${...} and "...", which may hold each other to this depth."""
    round_, curly, double = _nested(depth - 1) if depth else ["(?!)"] * 3
    curly = rf"""\$\{{(?:[^\\'"`$}}]|{_ESCAPE}|{_SINGLE}|"[^"\\`]*+"|\${_NAME}|{curly})*+\}}"""
    double = rf""""(?:{_ESCAPE}|\${round_}|{curly}|{_BACKTICKS}|[^\\"`])*+\""""
    return rf"""\((?:[^\\'"()]|{_ESCAPE}|{_SINGLE}|{double}|{round_})*+\)""", curly, double


_ROUND, _CURLY, _DOUBLE = _nested(3)
_WORD = rf"""(?!#|[0-9]++>)(?:{_ESCAPE}|{_SINGLE}|{_DOUBLE}|\${_ROUND}|{_CURLY}|{_BACKTICKS}|[^ \t\n\\'"`;&|<>()])++"""
_EXPANSION = rf"\${_ROUND}|{_CURLY}|{_BACKTICKS}|\$(?:{_NAME}|[0-9?#@*$!({{-])"
_UNQUOTED_PART = re.compile(rf"""{_ESCAPE}|{_SINGLE}|{_DOUBLE}|{_EXPANSION}|\$['"]|[^\\'"`$]+|[\s\S]""")
_QUOTED_PART = re.compile(rf"""\\[$`"\\\n]|{_EXPANSION}|[^\\`$]+|[\s\S]""")
_VARIABLE = re.compile(rf"({_NAME}|[0-9]+|[?#@*$])(?:(:?[-+=])(.*))?", re.DOTALL)
_ASSIGNMENT = re.compile(rf"({_NAME})=(.*)", re.DOTALL)

_GRAMMAR = r"""
script: _NL? (chain _end)*
block: _NL? (chain _end)+
_end: ";" _NL? | _NL
?chain: negation | chain OPERATOR _NL? negation -> link
?negation: pipeline | _NOT pipeline -> negated
?pipeline: command (_PIPE _NL? command)*
?command: (WORD | redirect)+ -> simple
    | compound redirect* -> redirected
redirect: DUPLICATE | OPEN WORD
?compound: _OPEN_GROUP block _CLOSE_GROUP
    | "(" _NL? (chain _end)* chain _end? ")" -> subshell
    | _IF branches _FI
    | _WHILE block _DO block _DONE -> while_
    | _UNTIL block _DO block _DONE -> until
    | _FOR WORD _IN WORD* _end _DO block _DONE -> for_
branches: block _THEN block (_ELIF branches | _ELSE block)?

OPERATOR: "&&" | "||"
_PIPE: /\|(?![|&])/
DUPLICATE.3: /[12]?>&[12](?![^ \t\n;&|)])/
OPEN.2: /[12]?>>?|&>/
_NL: /\n(?:[ \t\n]|#[^\n]*)*/
BLANK.2: /[ \t]+|\\\n|#[^\n]*/
%ignore BLANK
""" + "".join(
    rf"_{name}.2: /{text}(?![^ \t\n;&|<>()])/" "\n"
    for name, text in [
        *((each.upper(), each) for each in tree.KEYWORDS),
        *{"NOT": "!", "OPEN_GROUP": r"\{", "CLOSE_GROUP": r"\}"}.items(),
    ]
)


def parse(script: str) -> Node:
    if len(script) > LONGEST_SCRIPT:
        raise Unplayable(f"the script is longer than {LONGEST_SCRIPT // 1024} KiB")
    try:
        node: Any = _parser().parse(f"{script}\n")
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise tree.Unfinished("the script ends too early") from None
        raise Unplayable(f"mkp cannot read the script from {script[error.pos_in_stream :][:20]!r}") from None
    level = [node]
    for _ in range(_DEEPEST_TREE):
        level = [child for each in level if isinstance(each, tuple) for child in each]
    if level:
        raise Unplayable("the script is nested too deeply")
    result: Node = node
    return result


@cache
def _parser() -> Lark:
    tables = user_cache_path("mkp") / "shell-grammar"
    with suppress(OSError):
        tables.parent.mkdir(parents=True, exist_ok=True)
    grammar = f"{_GRAMMAR}WORD: /{_WORD}/\n"
    return Lark(grammar, start="script", parser="lalr", transformer=_Builder(), cache=str(tables))


class _Builder(Transformer[Token, Node]):
    def block(self, statements: list[Node]) -> Node:
        return tree.Block(tuple(statements))

    script = block

    def subshell(self, statements: list[Node]) -> Node:
        return tree.Subshell(self.block(statements))

    def link(self, parts: list[Any]) -> Node:
        left, operator, right = parts
        links = left.links if isinstance(left, tree.Chain) else ((str(operator), left),)
        return tree.Chain((*links, (str(operator), right)))

    def pipeline(self, stages: list[Node]) -> Node:
        return tree.Pipeline(tuple(stages))

    def negated(self, parts: list[Node]) -> Node:
        return tree.Negation(*parts)

    def simple(self, parts: list[Token | tree.Redirect]) -> Node:
        words, assignments = [each for each in parts if isinstance(each, str)], []
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            assignments.append((assignment[1], _word(assignment[2])))
            del words[0]
        command = tree.Command(tuple(assignments), tuple(map(_word, words)))
        return self.redirected([command, *(each for each in parts if isinstance(each, tree.Redirect))])

    def redirected(self, parts: list[Any]) -> Node:
        body: Node = parts[0]
        return tree.Redirected(body, tuple(parts[1:])) if parts[1:] else body

    def redirect(self, parts: list[Token]) -> tree.Redirect:
        return tree.Redirect(str(parts[0]), *map(_word, parts[1:]))

    def branches(self, parts: list[Node]) -> Node:
        return tree.If(*parts)

    def while_(self, parts: list[Node]) -> Node:
        return tree.While(*parts)

    def until(self, parts: list[Node]) -> Node:
        return tree.While(tree.Negation(parts[0]), parts[1])

    def for_(self, parts: list[Any]) -> Node:
        name, *words, body = parts
        if not re.fullmatch(_NAME, name):
            raise Unplayable(f"{name} is not the name of a variable")
        return tree.For(str(name), tuple(map(_word, words)), body)


def _word(text: str) -> Word:
    if text.startswith("~"):
        raise Unplayable("mkp does not know the home folder that ~ stands for")
    return tuple(_parts(text, is_quoted=False))


def _parts(text: str, *, is_quoted: bool) -> Iterator[Any]:
    for part in (_QUOTED_PART if is_quoted else _UNQUOTED_PART).findall(text):
        if part[0] == "\\" and part[1:]:
            yield from [Text(part[1], True)] * (part[1] != "\n")
        elif part[0] == "'" and not is_quoted:
            yield Text(part[1:-1], True)
        elif part[0] == '"' and not is_quoted:
            yield from _parts(part[1:-1], is_quoted=True) if part[2:] else [Text("", True)]
        elif part.startswith("$((") and part.endswith("))"):
            yield tree.Arithmetic(tuple(_parts(part[3:-2], is_quoted=True)), is_quoted)
        elif part.startswith(("$(", "`")) and part[2:]:
            yield tree.Substitution(parse(part.removeprefix("$")[1:-1]), is_quoted)
        elif part[0] in "$`" and part != "$":
            yield _variable(part, is_quoted)
        else:
            yield Text(part, is_quoted)


def _variable(part: str, is_quoted: bool) -> tree.Variable:
    if not (found := _VARIABLE.fullmatch(part[2:-1] if part.startswith("${") else part[1:])):
        raise Unplayable(f"mkp cannot expand {part}")
    name, operator, word = found.groups("")
    if name in ("RANDOM", "SECONDS") or (is_quoted and re.search("['\"]", word)):
        raise Unplayable(f"mkp cannot expand {part}")
    return tree.Variable(name, is_quoted, operator, tuple(_parts(word, is_quoted=is_quoted)))
