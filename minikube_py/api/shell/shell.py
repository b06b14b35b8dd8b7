"""The shell: expands words and runs the tree of a script."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from copy import copy
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from minikube_py.api.kubelet import STDERR, STDOUT
from minikube_py.api.shell import tree
from minikube_py.api.shell.arithmetic import evaluate
from minikube_py.api.shell.loops import WHOLE_NUMBER, LoopWatch
from minikube_py.api.shell.process import LEAST_CHARGE, Machine, Process, Sink, as_text
from minikube_py.api.shell.programs import PROGRAMS
from minikube_py.api.shell.tree import Node, Unplayable, Word

SHELLS = ("sh", "ash", "bash", "dash")
BUILT_IN = (":", "break", "continue", "exec", "exit", "export", "set")

_STREAMS: dict[str, int] = {
    **dict.fromkeys(["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"], STDOUT),
    **dict.fromkeys(["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"], STDERR),
}
_READ_VARIABLES = (*SHELLS, "env", "printenv")
_LOG = {"/proc/1/fd/1": STDOUT, "/proc/1/fd/2": STDERR}
_FIELD = re.compile(r"[ \t\n]+|[^ \t\n]+")
_RANGE = re.compile(r"\{([0-9]|[1-9][0-9]+)\.\.([0-9]|[1-9][0-9]+)\}")
_DEEPEST_SHELL = 4
# Options are kept as a string of letters. These stand for `-o pipefail`, and for the shell being bash.
_PIPEFAIL, _BASH = "|", "B"
_LETTERS = {"errexit": "e", "nounset": "u", "pipefail": _PIPEFAIL}


class Exit(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class _LeaveTurn(Exception):
    def __init__(self, ends_loop: bool) -> None:
        self.ends_loop = ends_loop


def program_name(word: str) -> str:
    folder, name = posixpath.split(word)
    return name if folder in ("/bin", "/usr/bin", "/busybox") else word


def is_playable(word: str) -> bool:
    return (name := program_name(word)) in PROGRAMS or name in SHELLS


def unknown(word: str) -> Unplayable:
    return Unplayable(f"`{word}` is not one of the commands that mkp plays")


class Invocation(NamedTuple):
    """The command line of a shell."""

    script: str | None  # None if it reads its commands from stdin.
    options: str
    arguments: Sequence[str]

    @classmethod
    def of(cls, command: Sequence[str]) -> "Invocation":
        options, rest = "", list(command[1:])
        while rest and rest[0].startswith("-"):
            options += _options_in(rest, "ceuxil")
        if ("c" in options) != bool(rest):
            raise Unplayable("mkp plays a shell only with -c and a script")
        return cls(rest[0] if rest else None, options, rest[1:] or command[:1])


def _options_in(words: list[str], known: str) -> str:
    """Takes the first option off the words, and returns its letters."""
    letters = (word := words.pop(0))[1:].removeprefix("-" * (word == "--"))
    if letters.endswith("o") and words and words[0] in _LETTERS:
        letters = letters[:-1] + _LETTERS[words.pop(0)]
    if letters.strip(known + _PIPEFAIL) or not word.startswith(("-", "+")):
        raise Unplayable(f"mkp does not play the shell's option {word}")
    return letters


@lru_cache(maxsize=256)
def checked(script: str) -> Node:
    """The script's tree, if each command in it can be played, whether or not it would be reached."""
    # Most real scripts soon name another program, and the parser takes a fifth of a second to load.
    for name in _evident_programs(script):
        if name not in (*BUILT_IN, *tree.KEYWORDS) and not is_playable(name):
            raise unknown(name)
    from minikube_py.api.shell.parser import parse

    for part in tree.walk(node := parse(script)):
        if isinstance(part, tree.Command) and part.words:
            name, *rest = [tree.literal(each) or "" for each in part.words]
            name = rest[0] if name == "exec" and rest else name
            if name and name not in BUILT_IN and not is_playable(name):
                raise unknown(name)
    return node


def _evident_programs(script: str) -> list[str]:
    """The words that begin a line or a `$(...)` before any quoting could make them mere text."""
    lines = re.split(r"""['"`#\\$<(]""", script, maxsplit=1)[0]
    quoted_at_most_doubly = re.split(r"['`#\\]|<<", script, maxsplit=1)[0]
    return [
        *re.findall(r"^[ \t]*([\w/.-]+) ", lines, re.MULTILINE),
        *re.findall(r"(?<!\$)\$\(([\w/.-]+) ", quoted_at_most_doubly),
    ]


class Shell:
    def __init__(self, process: Process, depth: int = 0) -> None:
        self.status = 0
        self._machine: Machine = process.machine
        self._variables = dict(process.variables)
        self._exported = dict.fromkeys(process.variables)
        self._sinks = process.sinks
        self._depth = depth
        self._options = ""
        self._arguments: Sequence[str] = ["sh"]
        self._is_tested = False  # In a condition, a failure does not end a shell with `set -e`.
        self._loops = 0
        self._substituted = 0  # The status of the last $(...), which is that of a bare assignment.

    def execute(self, command: Sequence[str], variables: dict[str, str] | None = None) -> int:
        """Runs a program."""
        self._machine.charge()
        name = program_name(command[0])
        passed = self._exported if name in _READ_VARIABLES else ()  # Services can add thousands.
        exported = {each: self._variables[each] for each in passed if each in self._variables}
        process = Process(self._machine, exported | (variables or {}), self._sinks)
        if program := PROGRAMS.get(name):
            return program(process, command[1:])
        if name not in SHELLS or self._depth > _DEEPEST_SHELL:
            raise unknown(command[0])
        process.variables["PWD"] = self._machine.surroundings.directory
        invocation, inner = Invocation.of(command), Shell(process, self._depth + 1)
        inner._options, inner._arguments = invocation.options + _BASH * (name == "bash"), invocation.arguments
        try:
            status = inner.run(checked(process.read_stdin() if invocation.script is None else invocation.script))
        except Exit as ended:
            return ended.status
        if not self._depth:
            self._machine.last_variables = inner._variables
            self._machine.last_options = tuple(each for each in _LETTERS if _LETTERS[each] in inner._options)
        return status

    def run(self, node: Node) -> int:
        self._machine.charge(LEAST_CHARGE)
        match node:
            case tree.Command():
                return self._finish(self._command(node))
            case tree.Subshell(body):
                return self._finish(self._subshell(self._sinks)._to_its_end(body))
            case tree.Pipeline(stages):
                return self._finish(self._pipeline(stages))
            case tree.Block(statements):
                status = 0
                for statement in statements:
                    status = self.run(statement)
            case tree.Chain(links):
                status = self._test(links[0][1])
                for index, (operator, link) in enumerate(links[1:], 2):
                    if (status == 0) == (operator == "&&"):
                        status = self.run(link) if index == len(links) else self._test(link)
            case tree.Negation(body):
                status = int(not self._test(body))
            case tree.If(condition, body, otherwise):
                status = self.run(otherwise if self._test(condition) else body)
            case tree.Redirected(body, redirects):
                status = self._redirected(body, redirects)
            case tree.For(name, words, body):
                status = self._loop(body, self._assigning(name, self._fields(words)))
            case tree.While(condition, body):
                status = self._loop(body, self._repeating(condition))
        self.status = status
        return status

    # Commands

    def _to_its_end(self, node: Node) -> int:
        try:
            return self.run(node)
        except Exit as ended:
            return ended.status

    def _pipeline(self, stages: Sequence[Node]) -> int:
        statuses: list[int] = []
        piped = ""
        for stage in stages:
            written: list[str] = []
            is_last = len(statuses) == len(stages) - 1
            with (
                self._machine.reading(piped) if statuses else nullcontext(),
                nullcontext() if is_last else self._machine.writing_to_a_pipe(),
            ):
                sinks = self._sinks if is_last else {**self._sinks, STDOUT: written}
                statuses.append(self._subshell(sinks)._to_its_end(stage))
            piped = "".join(written)
        return next(filter(None, reversed(statuses)), 0) if _PIPEFAIL in self._options else statuses[-1]

    def _finish(self, status: int) -> int:
        self.status = status
        if status and "e" in self._options and not self._is_tested:
            raise Exit(status)
        return status

    def _test(self, node: Node) -> int:
        was_tested, self._is_tested = self._is_tested, True
        try:
            return self.run(node)
        finally:
            self._is_tested = was_tested

    def _subshell(self, sinks: Mapping[int, Sink]) -> "Shell":
        inner = copy(self)
        inner._variables, inner._exported = dict(self._variables), dict(self._exported)
        inner._sinks, inner._loops = sinks, 0
        return inner

    def _command(self, command: tree.Command) -> int:
        self._substituted = 0
        if command.words and tree.literal(command.words[0]) == "export":
            words = [self._text(each) for each in command.words]  # As in an assignment, nothing is split.
        else:
            words = self._fields(command.words)
        assigned = {}
        # Each assignment sees the earlier ones. Before a program, they hold for that program alone.
        scope = self._subshell(self._sinks) if words and command.assignments else self
        for name, word in command.assignments:
            assigned[name] = scope._text(word)
            scope._assign(name, assigned[name])
        if "x" in self._options:
            self._process.print(" ".join(["+", *map("=".join, assigned.items()), *words]) + "\n", STDERR)
        if words and words[0] not in BUILT_IN:
            return self.execute(words, assigned)
        self._machine.charge()
        return self._built_in(words, assigned) if words else self._substituted

    def _built_in(self, words: list[str], assigned: dict[str, str]) -> int:
        match words:
            case ["exit"]:
                raise Exit(self.status)
            case ["exit", status] if WHOLE_NUMBER.fullmatch(status) and int(status) >= 0:
                raise Exit(int(status) % 256)
            case ["exec", _, *_]:
                raise Exit(self.execute(words[1:], assigned))
            case ["break" | "continue" as name] if self._loops:
                raise _LeaveTurn(name == "break")
            case ["export", *names] if names and all(each.partition("=")[0].isidentifier() for each in names):
                for name, is_assigned, value in (each.partition("=") for each in names):
                    self._exported[name] = None
                    if is_assigned:
                        self._assign(name, value)
            case ["set", *options] if options and "--" not in options:
                while options:
                    is_set, letters = options[0].startswith("-"), _options_in(options, "eux")
                    self._options = "".join(set(self._options) - set(letters)) + letters * is_set
            case [name, *_] if name != ":":
                raise Unplayable(f"mkp does not play `{' '.join(words)}`")
        return 0

    def _assign(self, name: str, value: str) -> None:
        if name == "IFS":
            raise Unplayable("mkp does not play a change of IFS")
        self._variables[name] = value

    @property
    def _process(self) -> Process:
        return Process(self._machine, self._variables, self._sinks)

    def _redirected(self, body: Node, redirects: Sequence[tree.Redirect]) -> int:
        sinks = dict(self._sinks)
        for operator, target in redirects:
            self._machine.charge(LEAST_CHARGE)
            channels = [STDOUT, STDERR] if operator == "&>" else [STDERR if operator[0] == "2" else STDOUT]
            if not target:
                sink = sinks[int(operator[-1])]
            elif (path := self._process.path(name := self._text(target))) in _STREAMS:
                sink = sinks[_STREAMS[path]]
            elif not name:
                return self._finish(self._process.fail("sh: can't create : nonexistent directory"))
            elif path in _LOG or path == "/dev/null":
                sink = _LOG.get(path, path)
            elif problem := self._open(sink := path, appends=operator.endswith(">>")):
                return self._finish(self._process.fail(f"sh: can't create {name}: {problem}"))
            sinks |= dict.fromkeys(channels, sink)
        outer, self._sinks = self._sinks, sinks
        try:
            return self.run(body)
        finally:
            self._sinks = outer

    def _open(self, path: str, *, appends: bool) -> str:
        """Opens a file for writing, or says why it cannot be."""
        machine = self._machine
        if path.startswith(("/proc/", "/sys/", "/dev/tcp/", "/dev/udp/")):
            raise Unplayable(f"mkp does not play a write to {path}")
        if machine.file_system.is_read_only(path):
            return "Read-only file system"
        if not (appends and path in machine.written):
            former = machine.file_system.files.get(path) if appends else None
            machine.written[path] = [as_text(former.data)] if former else []
            machine.changes += 1
        return ""

    # Loops

    def _loop(self, body: Node, turns: Iterator[None]) -> int:
        status = 0
        for _ in turns:
            self._loops += 1
            try:
                status = self.run(body)
            except _LeaveTurn as leaving:
                status = 0
                if leaving.ends_loop:
                    break
            finally:
                self._loops -= 1
        return status

    def _assigning(self, name: str, values: list[str]) -> Iterator[None]:
        for value in values:
            self._assign(name, value)
            yield

    def _repeating(self, condition: Node) -> Iterator[None]:
        watch = LoopWatch(self._machine, self._variables)
        while not self._test(condition):
            yield
            watch.end_turn()

    # Words

    def _text(self, word: Word) -> str:
        self._machine.charge(LEAST_CHARGE)
        return "".join(text for part in word for text, _ in self._expanded(part))

    def _fields(self, words: Sequence[Word]) -> list[str]:
        fields: list[str] = []
        for word in words:
            fields += (split := self._split(word))
            self._machine.charge(LEAST_CHARGE * len(split))
        return fields

    def _split(self, word: Word) -> list[str]:
        match word:
            case [tree.Text(text, True)]:
                self._machine.charge(len(text))
                return [text]
            case [tree.Variable("@", True, "")]:
                return list(self._arguments[1:])
            case [tree.Text(text)] if _BASH in self._options and (ends := _RANGE.fullmatch(text)):
                first, last = int(ends[1][:18]), int(ends[2][:18])
                self._machine.charge(abs(last - first) * 20)
                return list(map(str, range(first, last + 1) if first <= last else range(first, last - 1, -1)))
        fields: list[list[tuple[str, bool]]] = [[]]
        for part in word:
            if _BASH in self._options and isinstance(part, tree.Text) and not part.is_quoted and "{" in part.text:
                raise Unplayable("mkp expands braces only as in {1..5}")
            for text, is_quoted in self._expanded(part):
                for piece in [text] if is_quoted else _FIELD.findall(text):
                    if is_quoted or piece[0] not in " \t\n":
                        fields[-1].append((piece, is_quoted))
                    else:
                        fields.append([])
        return [name for pieces in fields if pieces for name in self._matching(pieces)]

    def _matching(self, pieces: list[tuple[str, bool]]) -> list[str]:
        """The files whose names match a field, or else the field."""
        field = "".join(text for text, _ in pieces)
        if not any(not is_quoted and ("*" in text or "?" in text) for text, is_quoted in pieces):
            return [field]
        found = [""]  # The paths that match so far, each with a slash at its end.
        for pattern in field.split("/"):
            found = [f"{folder}{name}/" for folder in found for name in self._names_like(folder, pattern)]
        paths = [each[:-1] for each in found]
        if "*" not in pattern and "?" not in pattern:  # The last name did not come from a listing, and may not exist.
            paths = [each for each in paths if self._process.file(each) or self._process.folder(each) is not None]
        return paths or [field]

    def _names_like(self, folder: str, pattern: str) -> list[str]:
        self._machine.charge(LEAST_CHARGE + len(folder))
        if "*" not in pattern and "?" not in pattern:
            return [pattern]
        self._machine.file_system.require_known(self._process.path(folder))
        names = self._process.folder(folder or ".") or ()
        shown = (each for each in names if pattern.startswith(".") or not each.startswith("."))
        return [each for each in shown if fnmatchcase(each, pattern)]

    def _expanded(
        self, part: tree.Text | tree.Variable | tree.Substitution | tree.Arithmetic
    ) -> list[tuple[str, bool]]:
        match part:
            case tree.Text(text):
                pass
            case tree.Arithmetic(word):
                expression = self._text(word)
                self._machine.decisions += bool(re.search("[*/%<>=]", expression))  # Only a sum grows evenly.
                text = str(evaluate(expression, self._variables))
            case tree.Substitution(body):
                captured: list[str] = []
                inner = self._subshell({**self._sinks, STDOUT: captured})
                if _BASH in self._options:  # Only bash turns `set -e` off in here.
                    inner._options = self._options.replace("e", "")
                self._substituted = inner._to_its_end(body)
                text = "".join(captured).rstrip("\n")
            case tree.Variable(name, _, operator, word):
                value = self._value(name)
                is_set = bool(value) if operator.startswith(":") else value is not None
                if operator and is_set == operator.endswith("+"):
                    if operator.endswith("="):
                        self._assign(name, self._text(word))
                    return [("", part.is_quoted), *(piece for each in word for piece in self._expanded(each))]
                if value is None and not operator and "u" in self._options:
                    raise Exit(self._process.fail(f"sh: {name}: parameter not set", 2))
                text = value or ""
        self._machine.charge(LEAST_CHARGE + len(text))
        return [(text, part.is_quoted)]

    def _value(self, name: str) -> str | None:
        if name.isdigit():
            return self._arguments[int(name)] if len(name) < 6 and int(name) < len(self._arguments) else None
        if name in "?#$@*":
            counts = {"?": self.status, "#": len(self._arguments) - 1, "$": 1}
            return str(counts.get(name, " ".join(self._arguments[1:])))
        return self._variables.get(name)
