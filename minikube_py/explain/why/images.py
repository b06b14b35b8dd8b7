"""Finds what a played command may want of its image, whose files and variables simulation does not have."""

import re
from collections.abc import Iterator
from itertools import pairwise

from minikube_py.api.rules.pod_commands import command_of
from minikube_py.api.shell import tree
from minikube_py.api.shell.files import absolute, is_within
from minikube_py.api.shell.shell import SHELLS, Invocation, checked, program_name
from minikube_py.api.types.core_v1 import Container
from minikube_py.explain.why.facts import Cause

_READERS = ("cat", "ls", "gzip", "test", "[")
_PRINTERS = ("echo", "printf")
_FILE_TESTS = re.compile("-[defhLrswx]")


def allowing_for_image(cause: Cause, container: Container) -> Cause:
    """The cause as a warning, if the container's command may have failed only since simulation has no image."""
    if not (wanted := _wanted_of_image(container)):
        return cause
    problem = f"{cause.problem}, perhaps only for want of {wanted} of its image, which simulation does not have"
    return cause._replace(problem=problem, severity="warning")


def _wanted_of_image(container: Container) -> str:
    """A file or variable on which the command's outcome may depend, and that the manifest does not give; or ""."""
    command = command_of(container)
    script: tree.Node = tree.Command((), tuple((tree.Text(each, True),) for each in command))
    is_strict = False
    if command and program_name(command[0]) in SHELLS:
        try:
            invocation = Invocation.of(command)
            script = checked(invocation.script or "")
        except tree.Unplayable:  # It was played once its $(NAME)s were filled in.
            return ""
        is_strict = "u" in invocation.options or bool(re.search(r"set -\w*u|nounset", invocation.script or ""))
    mounts = [absolute("/", each.mount_path) for each in container.volume_mounts]
    for path in _files(script):
        if path is None:
            return "a file"
        whole = absolute(container.working_dir, path)
        if whole != "/dev/null" and not any(is_within(whole, each) for each in mounts):
            return f"the file {path}"
    given = {"HOSTNAME", *(each.name for each in container.env), *_assigned(script)}
    unset = (name for name in _variables(script, is_strict) if name not in given and name.isidentifier())
    return next((f"the variable {name}" for name in unset), "")


def _commands(script: tree.Node) -> Iterator[tuple[str, list[str | None]]]:
    """Each program and its arguments, with None for one that has something to expand."""
    for part in tree.walk(script):
        if isinstance(part, tree.Command) and part.words:
            name, *arguments = map(tree.literal, part.words)
            if name == "exec" and arguments:
                name, *arguments = arguments
            yield program_name(name or ""), arguments


def _files(script: tree.Node) -> Iterator[str | None]:
    for program, arguments in _commands(script):
        if program in ("test", "["):
            pairs = pairwise(arguments)
            yield from (path for option, path in pairs if _FILE_TESTS.fullmatch(option or ""))
        elif program in _READERS:
            yield from (each for each in arguments if not (each or "").startswith("-"))
    for part in tree.walk(script):
        if isinstance(part, tree.Redirect) and part.target:  # The image may have the folder that it writes into.
            yield tree.literal(part.target)


def _assigned(script: tree.Node) -> Iterator[str]:
    for part in tree.walk(script):
        if isinstance(part, tree.Command):
            yield from (name for name, _ in part.assignments)
        elif isinstance(part, tree.For):
            yield part.name


def _variables(script: tree.Node, is_strict: bool) -> Iterator[str]:
    """The variables that are read, without those that are only printed, unless an unset one ends the shell."""
    printed = {
        id(piece)
        for part in tree.walk(script)
        if not is_strict and isinstance(part, tree.Command) and part.words and tree.literal(part.words[0]) in _PRINTERS
        for word in part.words
        for piece in word
    }
    for part in tree.walk(script):
        if isinstance(part, tree.Variable) and ("?" in part.operator or id(part) not in printed):
            yield part.name
    for program, arguments in _commands(script):
        yield from filter(None, arguments if program == "printenv" else ())
