"""A model of a disk, made from strace's record of real processes: what a power loss at any moment could leave on it.

It promises no more than POSIX. A file's bytes are safe once the file is synced, and a name once its folder is. Of the
rest, any pages and any changes of names may be lost. A moment is an offset in the trace: strace writes a call's line
before the process goes on, so whatever was seen while the trace had some size came after the calls up to there.
"""

import math
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

PAGE = 4096
_CALLS = (
    "open openat mkdir mkdirat rename renameat renameat2 unlink unlinkat rmdir "
    "lseek write writev pwrite64 pwritev ftruncate fsync fdatasync"
)
# Every string is in hexadecimal, and every descriptor is followed by its path. Not each processor has each call.
STRACE_OPTIONS = ["-f", "--seccomp-bpf", "-qq", "-y", "-xx", "-s99999999", "--trace=?" + _CALLS.replace(" ", ",?")]
_ROOT = 0


class Call(NamedTuple):
    name: str
    arguments: str
    result: str
    began: int
    ended: int


def calls_within(root, trace):
    """The calls that succeeded on something under `root`. strace splits the line of one that another interrupts."""
    wanted, unfinished, ended = in_hexadecimal(root), {}, 0
    with trace.open() as lines:
        for line in lines:
            began, ended = ended, ended + len(line)
            thread, text = line.split(maxsplit=1)
            if text.endswith(" <unfinished ...>\n"):
                unfinished[thread] = began, text.removesuffix(" <unfinished ...>\n")
                continue
            if text.startswith("<... "):
                began, head = unfinished.pop(thread)
                text = head + text.partition(" resumed>")[2]
            if wanted in text and (match := re.fullmatch(r"(\w+)\((.*)\) += (\d.*)\n", text)):
                yield Call(*match.groups(), began, ended)


class Bytes(NamedTuple):
    offset: int
    data: bytes


class Size(NamedTuple):
    size: int


@dataclass
class Change:
    inode: int
    what: Bytes | Size | dict[str, int | None]  # Of a folder: the names that change together, and their new inodes.
    made: int
    synced: float = math.inf


@dataclass
class _Opened:
    is_synchronous: bool
    offset: int = 0


class Disk:
    """The files under `root`, which was empty at first. Logs are left out: nothing is promised of them."""

    def __init__(self, root, calls):
        self.moments = defaultdict(list)  # Of changes and syncs, by the path that they were on.
        self._root = root
        self._changes = []
        self._unsynced = defaultdict(list)
        self._folders = {_ROOT: {}}  # As the processes see them.
        self._inodes = count(_ROOT + 1)
        self._opened = {}  # For writing, by descriptor and inode.
        for call in calls:
            self._call = call
            self._replay(call)

    def after_power_loss(self, moment, keeps=lambda: False):
        """Each path's bytes, or None for a folder. `keeps` is asked of each change that was not synced by then."""
        folders, files = {inode: {} for inode in self._folders}, defaultdict(bytearray)
        for change in self._changes:
            if change.made < moment and (change.synced < moment or keeps()):
                match change.what:
                    case Bytes(offset, data):
                        file = files[change.inode]
                        file += bytes(max(offset - len(file), 0))
                        file[offset : offset + len(data)] = data
                    case Size(size):
                        files[change.inode] = files[change.inode][:size].ljust(size, b"\0")
                    case names:
                        folders[change.inode] |= names

        def walk(path, folder):
            for name, inode in folders[folder].items():
                if inode in folders:
                    yield path / name, None
                    yield from walk(path / name, inode)
                elif inode and not is_log(path / name):
                    yield path / name, bytes(files[inode])

        return dict(walk(self._root, _ROOT))

    def _replay(self, call):
        match call.name:
            case "open" | "openat":
                self._open(*_descriptor(call.result), call.arguments)
            case "mkdir" | "mkdirat":
                self._folders[inode := next(self._inodes)] = {}
                self._name({_paths(call)[0]: inode})
            case "unlink" | "unlinkat" | "rmdir":
                self._name({_paths(call)[0]: None})
            case "rename" | "renameat" | "renameat2":
                old, new = _paths(call)
                self._name({old: None, new: self._find(old)})
            case _:
                number, path = _descriptor(call.arguments)
                if path.is_relative_to(self._root) and not is_log(path) and (inode := self._find(path)) is not None:
                    self._use(path, inode, self._opened.get((number, inode)))

    def _open(self, number, path, flags):
        if "O_CREAT" in flags and self._find(path) is None:
            self._name({path: next(self._inodes)})
        if "O_TRUNC" in flags:
            self._change(path, self._find(path), Size(0))
        if "O_RDONLY" not in flags:
            self._opened[number, self._find(path)] = _Opened("O_SYNC" in flags or "O_DSYNC" in flags)

    def _use(self, path, inode, opened):
        name, arguments, result, began, ended = self._call
        last_argument = arguments.rpartition(",")[2]
        if name in ("fsync", "fdatasync"):
            self.moments[path].append(ended)
            for change in self._unsynced[inode]:
                if change.made <= began:
                    change.synced = min(change.synced, ended)
            self._unsynced[inode] = [each for each in self._unsynced[inode] if each.synced > ended]
        elif name == "ftruncate":
            self._change(path, inode, Size(int(last_argument)))
        elif name == "lseek":
            if opened:
                opened.offset = int(result)
        else:
            data = _unhex("".join(re.findall('"(.*?)"', arguments)))[: int(result)]
            start = int(last_argument) if name.startswith("p") else opened.offset
            opened.offset += 0 if name.startswith("p") else len(data)
            for page in range(-(start % PAGE), len(data), PAGE):
                piece = Bytes(start + max(page, 0), data[max(page, 0) : page + PAGE])
                self._change(path, inode, piece, opened.is_synchronous)

    def _name(self, inodes):
        """A rename is one change within a folder, and two between folders."""
        for parent in dict.fromkeys(path.parent for path in inodes):
            names = {path.name: inode for path, inode in inodes.items() if path.parent == parent}
            self._folders[folder := self._find(parent)] |= names
            self._change(parent, folder, names)

    def _change(self, path, inode, what, is_synchronous=False):
        change = Change(inode, what, self._call.ended, self._call.ended if is_synchronous else math.inf)
        self._changes.append(change)
        self._unsynced[inode].append(change)
        self.moments[path].append(change.made)

    def _find(self, path):
        inode = _ROOT
        for name in path.relative_to(self._root).parts:
            inode = self._folders.get(inode, {}).get(name)
        return inode


def is_log(path):
    return ".log" in path.suffixes


def in_hexadecimal(path):
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(path))


def _descriptor(text):
    number, path = re.match(r"(\d+)<(.*?)>", text).groups()
    return int(number), _path(path)


def _paths(call):
    """Each may follow the descriptor of the folder that it is relative to."""
    return [_path(folder) / _path(name) for folder, name in re.findall(r'(?:<(.*?)>, )?"(.*?)"', call.arguments)]


def _path(text):
    return Path(os.fsdecode(_unhex(text)))


def _unhex(text):
    return bytes.fromhex(text.replace("\\x", ""))
