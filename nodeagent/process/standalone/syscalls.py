"""Linux's system calls for namespaces, which Python 3.11 does not have."""

import ctypes
import os

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWPID = 0x20000, 0x10000000, 0x20000000
CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWNET = 0x4000000, 0x8000000, 0x40000000
MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_NOATIME, MS_NODIRATIME, MS_REC, MS_SLAVE = 2, 4, 8, 0x400, 0x800, 0x4000, 0x80000


def unshare(flags: int) -> None:
    _call("unshare", flags)


def become(user: int, group: int, flags: int = 0) -> None:
    """Enters a new user namespace, in which this process has these IDs, and any other new namespaces."""
    maps = {"setgroups": "deny", "uid_map": f"{user} {os.geteuid()} 1", "gid_map": f"{group} {os.getegid()} 1"}
    unshare(CLONE_NEWUSER | flags)
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(text.encode())


def setns(descriptor: int) -> None:
    _call("setns", descriptor, 0)


def mount(kind: bytes | None, target: bytes, flags: int) -> None:
    _call("mount", kind, target, kind, ctypes.c_ulong(flags), None)


def _call(name: str, *arguments: object) -> None:
    if ctypes.CDLL(None, use_errno=True)[name](*arguments):
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
