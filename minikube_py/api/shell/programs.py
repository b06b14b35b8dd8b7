"""The programs that can be played. Their messages are BusyBox's, and an option that they lack is `Unplayable`."""

import operator
import re
import stat
import time
import zlib
from collections.abc import Callable, Sequence
from math import inf

from minikube_py.api.shell.process import Process, as_bytes, as_text
from minikube_py.api.shell.tree import Unplayable

Program = Callable[[Process, Sequence[str]], int]

_ESCAPES = dict(zip("abefnrtv\\", "\a\b\x1b\f\n\r\t\v\\", strict=True))
_ESCAPE = re.compile(r"\\(0[0-7]{0,3}|[1-7][0-7]{0,2}|x[0-9a-fA-F]{1,2}|[abefnrtv\\c])")
_CONVERSION = re.compile(r"(%%|%[-+ 0]*[0-9]{0,4}(?:\.[0-9]{1,3})?[a-zA-Z]|%)")
_INTEGER = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")
_DURATION = re.compile(r"((?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)([smhd]?)")
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_FOR_EVER_SECONDS = 100 * 365 * 86400
_DATE_FORMATS = {"-I": "%F", "-Idate": "%F", "-Iseconds": "%FT%T+00:00", "-R": "%a, %d %b %Y %T +0000"}
_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_MISSING = "No such file or directory"


def _options(program: str, arguments: Sequence[str], known: str = "") -> tuple[str, list[str]]:
    """The letters of the options, and the other arguments."""
    options = [each for each in arguments if each.startswith("-") and each != "-"]
    if stray := next((each for each in options if each[1:].strip(known)), None):
        raise Unplayable(f"mkp does not play `{program} {stray}`")
    return "".join(options), [each for each in arguments if not each.startswith("-") or each == "-"]


def _unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        if (code := found[1]) == "c":
            raise Unplayable("mkp does not play \\c")
        return _ESCAPES.get(code) or as_text(bytes([(int(code[1:], 16) if code[0] == "x" else int(code, 8)) % 256]))

    return _ESCAPE.sub(character, text)


def echo(process: Process, arguments: Sequence[str]) -> int:
    options = ""
    while arguments and re.fullmatch("-[neE]+", arguments[0]):
        options, arguments = options + arguments[0], arguments[1:]
    text = " ".join(arguments)
    process.print((_unescaped(text) if "e" in options.rpartition("E")[2] else text) + ("" if "n" in options else "\n"))
    return 0


def printf(process: Process, arguments: Sequence[str]) -> int:
    if not arguments or arguments[0].startswith("-"):
        raise Unplayable("mkp plays `printf` only with a format first")
    pieces, values = _CONVERSION.split(arguments[0]), list(reversed(arguments[1:]))
    while True:  # The format is used again until the values run out.
        left = len(values)
        for index, piece in enumerate(pieces):
            process.machine.charge()
            if index % 2 and piece != "%%":
                process.print(_converted(piece, values.pop() if values else ""))
            else:
                process.print("%" if index % 2 else _unescaped(piece))
        if len(values) in (0, left):
            return 0


def _converted(conversion: str, value: str) -> str:
    if (kind := conversion[-1]) in "sbc":
        return f"{conversion[:-1]}s" % (_unescaped(value) if kind == "b" else value[:1] if kind == "c" else value)
    if kind in "di" and re.fullmatch("-?(0|[1-9][0-9]{0,17})", value or "0"):
        return conversion % int(value or 0)
    if kind in "fe" and re.fullmatch(r"-?[0-9]++\.?[0-9]*+", value or "0"):
        return conversion % float(value or 0)
    raise Unplayable(f"mkp does not play `printf {conversion}` of {value!r}")


def sleep(process: Process, arguments: Sequence[str]) -> int:
    seconds = 0.0
    for each in arguments or [""]:
        if each.lower() in ("inf", "infinity"):
            seconds = inf
        elif each.startswith("--"):
            raise Unplayable(f"mkp does not play `sleep {each}`")
        elif duration := _DURATION.fullmatch(each):
            seconds += float(duration[1]) * _SECONDS_IN[duration[2]]
        else:
            return process.fail(f"sleep: invalid number '{each}'")
    process.machine.sleep(inf if seconds > _FOR_EVER_SECONDS else round(seconds * 1000))
    return 0


def tail(process: Process, arguments: Sequence[str]) -> int:
    if sorted(arguments) not in (["-f", "/dev/null"], ["-F", "/dev/null"]):
        raise Unplayable("mkp plays `tail` only as `tail -f /dev/null`")
    return sleep(process, ["infinity"])


def env(process: Process, arguments: Sequence[str]) -> int:
    if arguments:
        raise Unplayable("mkp plays `env` only without arguments")
    process.print("".join(f"{name}={value}\n" for name, value in process.variables.items()))
    return 0


def printenv(process: Process, arguments: Sequence[str]) -> int:
    _, names = _options("printenv", arguments)
    process.print("".join(f"{process.variables[name]}\n" for name in names if name in process.variables))
    return int(any(name not in process.variables for name in names)) if names else env(process, ())


def cat(process: Process, arguments: Sequence[str]) -> int:
    status = 0
    for name in _options("cat", arguments)[1] or ["-"]:
        if name == "-":
            process.print(process.read_stdin())
        elif file := process.file(name):
            process.print(as_text(file.data))
        elif process.folder(name) is not None:
            status = process.fail("cat: read error: Is a directory")
        else:
            status = process.fail(f"cat: can't open '{name}': {_MISSING}")
    return status


def ls(process: Process, arguments: Sequence[str]) -> int:
    options, names = _options("ls", arguments, "1aAl")
    found = {name: process.folder(name) for name in sorted(names or ["."])}
    files = [name for name in found if process.file(name)]
    missing = [name for name, entries in found.items() if entries is None and name not in files]
    for name in missing:
        process.fail(f"ls: {name}: {_MISSING}")
    sections = ["".join(_entry(process, name, name, options) for name in files)] * bool(files)
    for name, entries in found.items():
        if entries is not None:
            process.machine.file_system.require_known(process.path(name))
            shown = [".", ".."] * ("a" in options) + [
                each for each in entries if "a" in options.lower() or not each.startswith(".")
            ]
            heading = f"{name}:\n" * (len(found) > 1) + "total 0\n" * ("l" in options)
            sections.append(heading + "".join(_entry(process, f"{name}/{each}", each, options) for each in shown))
    process.print("\n".join(sections))
    return int(bool(missing))


def _entry(process: Process, path: str, name: str, options: str) -> str:
    if "l" not in options:
        return f"{name}\n"
    file = process.file(path)
    mode, size = (stat.S_IFREG | file.mode, len(file.data)) if file else (stat.S_IFDIR | 0o755, 4096)
    changed = time.strftime("%b %e %H:%M", time.gmtime(process.machine.surroundings.started))
    return f"{stat.filemode(mode)}    1 root     root     {size:9} {changed} {name}\n"


def test(process: Process, arguments: Sequence[str]) -> int:
    process.machine.decisions += 1
    try:
        return int(not _holds(process, arguments))
    except ValueError as error:
        return process.fail(f"sh: {error}: bad number", 2)


def bracket(process: Process, arguments: Sequence[str]) -> int:
    return test(process, arguments[:-1]) if arguments and arguments[-1] == "]" else process.fail("sh: missing ]", 2)


def _holds(process: Process, arguments: Sequence[str]) -> bool:
    match arguments:
        case [] | [_]:
            return any(arguments)
        case [left, "=" | "==" | "!=" as comparison, right]:
            return (left == right) != (comparison == "!=")
        case [left, comparison, right] if comparison in _COMPARISONS:
            if wrong := [each for each in (left, right) if not _INTEGER.fullmatch(each)]:
                raise ValueError(wrong[0])
            return bool(_COMPARISONS[comparison](int(left), int(right)))
        case ["!", *rest] if len(rest) < 4:
            return not _holds(process, rest)
        case ["-n" | "-z" as check, text]:
            return bool(text) == (check == "-n")
        case ["-e" | "-r" | "-f" | "-s" | "-d" as check, name]:
            if file := process.file(name):
                return check != "-d" and (check != "-s" or bool(file.data))
            return process.folder(name) is not None and check != "-f"
    raise Unplayable(f"mkp does not play `test {' '.join(arguments)}`")


def date(process: Process, arguments: Sequence[str]) -> int:
    form, machine = "%a %b %e %T UTC %Y", process.machine
    for each in arguments:
        if each.startswith("+") or each in _DATE_FORMATS:
            form = _DATE_FORMATS.get(each, each[1:])
        elif not each.startswith("-"):
            return process.fail(f"date: invalid date '{each}'")
        elif each != "-u":
            raise Unplayable(f"mkp does not play `date {each}`")
    moment = machine.surroundings.started + machine.now / 1000
    own = {"%s": str(int(moment)), "%Z": "UTC", "%z": "+0000", "%%": "%"}

    def field(found: re.Match[str]) -> str:
        if found[0] not in own and not re.fullmatch("%[aAbBdDeFHIjmMnprRStTuwyY]", found[0]):
            raise Unplayable(f"mkp does not play `date +{found[0]}`")
        return own.get(found[0]) or time.strftime(found[0], time.gmtime(moment))

    machine.changes += 1
    process.print(re.sub("%.?", field, form) + "\n")
    return 0


def gzip(process: Process, arguments: Sequence[str]) -> int:
    if _options("gzip", arguments, "c")[1]:
        raise Unplayable("mkp plays `gzip` only on its input")
    process.machine.charge(len(text := process.read_stdin()))
    process.print(as_text(zlib.compress(as_bytes(text), wbits=zlib.MAX_WBITS | 16)))  # 16 asks for gzip's header.
    return 0


def hostname(process: Process, arguments: Sequence[str]) -> int:
    if arguments:
        raise Unplayable("mkp plays `hostname` only without arguments")
    return echo(process, [process.machine.surroundings.hostname])


def seq(process: Process, arguments: Sequence[str]) -> int:
    if not 1 <= len(arguments) <= 3 or not all(map(_INTEGER.fullmatch, arguments)):
        raise Unplayable("mkp plays `seq` only with whole numbers")
    *given, last = map(int, arguments)
    first, step = [*given, 1, 1][:2]
    numbers = range(first, last + (1 if step > 0 else -1), step) if step else range(10**18)
    process.machine.charge(len(numbers) * 20)
    process.print("".join(f"{each}\n" for each in numbers))
    return 0


PROGRAMS: dict[str, Program] = {
    **{each.__name__: each for each in (cat, date, echo, env, gzip, hostname, ls, printenv, printf, seq, sleep)},
    "tail": tail,
    "test": test,
    "[": bracket,
    "true": lambda process, arguments: 0,
    "false": lambda process, arguments: 1,
}
