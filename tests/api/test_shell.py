"""The player of commands, on its own. What it plays is compared with the machine's shell."""

import gzip
import subprocess
from math import inf

import pytest

from minikube_py.api.kubelet import STDERR, STDOUT
from minikube_py.api.rules.pod_commands import why_not_played
from minikube_py.api.shell.files import File, FileSystem
from minikube_py.api.shell.player import play, uses_files, why_unplayable
from minikube_py.api.shell.process import Surroundings, as_bytes
from minikube_py.api.shell.programs import PROGRAMS
from minikube_py.api.shell.tree import Unplayable
from minikube_py.api.types.core_v1 import Container, EnvVar

VARIABLES = {"PATH": "/usr/bin:/bin", "A": "one  two", "EMPTY": "", "N": "7"}
FILES = FileSystem(
    {"/conf/app.ini": File(b"size=1\n"), "/conf/sub/.hidden": File(b""), "/conf/raw": File(b"\xff\0", 0o400)},
    {"/": False, "/conf": True, "/data": False},
    frozenset({"/data"}),
)
AROUND = Surroundings(VARIABLES, [(0, FILES)], hostname="web-0", started=1_800_000_000)
DAY = 86_400_000

_LINES = r"""
echo a   b; echo "a   b" 'c  $A' \$A a\ b
echo $A; echo "$A"; echo x${A}y "${A}"z
echo "[$EMPTY]" [$EMPTY] $MISSING "" end
echo ${MISSING:-d  e} "${EMPTY:-d  e}" ${EMPTY-d} ${A:+set} ${MISSING+set}. ${X:=5} $X ${MISSING:-$N}
echo "a \"b\" \$c `echo d` $(echo "e  f") $ 100%"
echo $(echo $(echo "deep")) # comment
echo a#b 'it'\''s'
echo -n a; echo -n; echo b -n
false; echo $?; true; echo $?
false && echo no || echo yes; true || echo no && echo yes
exit 3; echo no
false; exit
exit 300
! true
! false && echo yes
set -e; echo a; false || echo b; if false; then :; fi; false && true; ! true; false; echo no
set -e; set +e; false; echo goes on
set -e; x=$(exit 4); echo no
set -u; echo ${MISSING:-ok}; echo $MISSING; echo no
(exit 2); echo $?; (X=1); echo "[$X]"; { X=2; echo in; }; echo $X
i=0; while [ $i -lt 3 ]; do echo $i; i=$((i+1)); done; echo end $i
i=3; until test $i -eq 0; do i=$(( $i - 1 )); echo $i; done
for i in 1 "2 3" $A; do echo "<$i>"; done
for i in $(seq 3) $(seq 5 6) $(seq 10 -5 0); do printf '%s,' $i; done
for i in a b c; do [ $i = a ] && continue; [ $i = c ] && break; echo $i; done
i=0; while true; do i=$((i+1)); if [ $i -ge 9 ]; then break; fi; done; echo $i
i=0; while :; do i=$((i+1)); [ $i = 20 ] && exit 5; done
if [ "$N" -gt 10 ]; then echo big; elif [ -n "$A" ]; then echo middle; else echo small; fi
if false; then echo no; fi
echo $((1+2*3)) $(((1+2)*3)) $((-7/2)) $((-7%3)) $((N>3)) $((MISSING+1))
echo out; echo err >&2; echo gone >/dev/null; echo both 1>&2 2>/dev/null; >&2 echo first
{ echo a; echo b >&2; } 2>&1; for i in 1 2; do echo $i; done >&2
printf '%s=%d\n' a 1 b 2; printf '%5s|%-5s|%03d|%.2f|%%|%b\n' a b 7 1.5 'x\ty'; printf 'a\101\n'; printf '%s\n'
X=1 printenv X; echo "[$X]"; Y=2; printenv Y || echo local; export Y Z=3; printenv Y Z
X=1; Y=$X$X; echo $Y; X="a b" Y=$X; echo $Y
sh -c 'echo $0 $1 $#; for a in "$@"; do echo "$a"; done; exit 6' name "a b" c
exec echo last; echo no
echo a | cat | cat; echo b | { cat; cat; echo c; }; echo "$(seq 2 | cat)" | cat >&2; echo 'echo d' | sh
false | true; echo $?; true | false; echo $?; ! true | false && X=1 | exit 3; echo $? "[$X]"
set -e; false | true; echo goes on; true | false; echo no
test; echo $?; test ""; echo $?; test a; echo $?; [ ! a = b ]; echo $?; [ a != a ]; echo $?; [ -z "" ]; echo $?
echo if then done fi; echo { } !
X=1 Y=$X printenv Y; echo "[$X]"; echo a >/dev/fd/2
"""
AS_A_REAL_SHELL = [
    *_LINES.splitlines(),
    "\n  # first\n echo a \\\n  b &&\n echo 'c\nd'\n\nfor i in 1\ndo\n echo $i # x\ndone\n",
]


def text_of(played, channel=STDOUT):
    return "".join(each.text for each in played.output if each.channel == channel)


def sh(script, **options):
    return play(["sh", "-c", script], options.pop("around", AROUND), **options)


@pytest.mark.parametrize("script", AS_A_REAL_SHELL)
async def test_a_script_does_what_a_real_shell_does(script):
    real = subprocess.run(["/bin/sh", "-c", script], env=VARIABLES, capture_output=True, text=True)
    played = await sh(script)
    assert (text_of(played), bool(played.status)) == (real.stdout, bool(real.returncode))
    if "set -u" not in script:  # Shells differ in its message and status.
        assert (text_of(played, STDERR), played.status) == (real.stderr, real.returncode)


@pytest.mark.parametrize(
    ("script", "out", "err", "status"),
    [
        ("cat /conf/app.ini ../conf/./app.ini", "size=1\nsize=1\n", "", 0),
        ("cat /conf/raw", "\udcff\0", "", 0),
        ("cat /etc/passwd", "", "cat: can't open '/etc/passwd': No such file or directory\n", 1),
        ("cat /conf", "", "cat: read error: Is a directory\n", 1),
        ("ls /conf; ls -A /conf/sub; ls /conf/sub", "app.ini\nraw\nsub\n.hidden\n", "", 0),
        ("ls /nope /conf/raw", "/conf/raw\n", "ls: /nope: No such file or directory\n", 1),
        ("ls -l /conf/raw", "-r--------    1 root     root             2 Jan 15 08:00 /conf/raw\n", "", 0),
        ("echo /conf/*.ini '/conf/*' /conf/x*", "/conf/app.ini /conf/* /conf/x*\n", "", 0),
        ("test -f /conf/app.ini && test -d /conf/sub && ! test -e /x && ! test -f /conf", "", "", 0),
        ("echo a > /tmp/f; echo b >> /tmp/f; cat /tmp/f; echo c > /tmp/f; cat /tmp/f", "a\nb\nc\n", "", 0),
        ("echo a > /conf/f", "", "sh: can't create /conf/f: Read-only file system\n", 1),
        ("echo a > /data/f; cat /data/f; test -d /data", "a\n", "", 0),
        (
            "hostname; sleep 1m; date; date +%s/%F",
            "web-0\nFri Jan 15 08:01:00 UTC 2027\n1800000060/2027-01-15\n",
            "",
            0,
        ),
        ("echo -e 'a\\tb'; echo 'a\\tb'", "a\tb\na\\tb\n", "", 0),
        ("bash -c 'echo {1..3}'; echo {1..3}", "1 2 3\n{1..3}\n", "", 0),
        ("set -eux -o pipefail; echo $N", "7\n", "+ echo 7\n", 0),
        ("set -o pipefail; exit 2 | exit 3 | true", "", "", 3),
        ("sleep 1e2; date +%T; echo -E $PWD", "08:01:40\n/\n", "", 0),
        ("bash -ec 'echo $(false; echo x)'", "x\n", "", 0),
        ("echo /c*/app.ini /c*/s*/.h* /c*/none", "/conf/app.ini /conf/sub/.hidden /c*/none\n", "", 0),
        ('echo a > "$MISSING"', "", "sh: can't create : nonexistent directory\n", 1),
        ("sleep soon", "", "sleep: invalid number 'soon'\n", 1),
    ],
)
async def test_programs(script, out, err, status):
    played = await sh(script)
    assert (text_of(played), text_of(played, STDERR), played.status) == (out, err, status)


@pytest.mark.parametrize(
    "script",
    [
        "echo a; curl example.com",
        "true || curl example.com",
        "echo $(whoami)",
        "exec nginx",
        "echo a | wc -l",
        "{ echo a; sleep 1; } | cat",
        "while :; do echo a; done | cat",
        "echo a |& cat",
        "sleep 5 & wait",
        "cat <<EOF\na\nEOF",
        "cat < /conf/app.ini",
        "f() { echo a; }; f",
        "case a in a) echo a;; esac",
        "echo a;; echo b",
        "; echo a",
        "echo 'open",
        "echo ${A%x}",
        "echo $RANDOM",
        "echo $'a'",
        "echo ~",
        "while true; do",
        "echo a\r\nexit 0\r\n",
        "(" * 5000 + "true" + ")" * 5000,
        "echo " + "$(" * 5000,
        "echo " + "a" * 70_000,
        "$A",
        "ls -R",
        'set "$EMPTY"',
        "sleep -- 1",
        "echo a 3>/tmp/f",
        "for IFS in :; do echo $PATH; done",
        "for i in $(seq 1000); do : " + "a " * 1000 + "; done",
        "for i in $(seq 1000); do " + "a= " * 1000 + "; done",
        "printf %f " + "1" * 60_000 + "x",
        "echo $((1/0))",
        "echo $((i++))",
        "cat /data/left-by-another-pod",
        "ls /data",
        "for each in /data/*; do echo $each; done",
        "for i in $(seq 1000000000); do :; done",
        "x=a; while true; do x=$x$x; done",
        "i=0; while [ $i -lt 1000000 ]; do i=$((i+1)); done",
        'export S=\'sh -c "$S"\'; sh -c "$S"',
    ],
    ids=lambda script: script[:30],
)
async def test_what_is_not_understood_is_not_played_at_all(script):
    with pytest.raises(Unplayable):
        await sh(script)


def test_the_reason_names_the_command():
    assert why_unplayable(("sh", "-ec", "echo a; curl b")) == "`curl` is not one of the commands that mkp plays"
    assert why_unplayable(("/app/sleep", "1")) == "`/app/sleep` is not one of the commands that mkp plays"
    assert why_unplayable(("/bin/sh", "-c", "--", "sleep 1")) == ""


def test_the_reason_expands_each_variable_once():
    env = (EnvVar(name="A", value="$(B)"), EnvVar(name="B", value="curl"))
    assert "`$(B)`" in why_not_played(Container(command=("$(A)",), env=env), "mkp://1")


def test_files_are_fetched_only_for_a_command_that_may_use_them():
    scripts = ["while true; do date >&2; echo $A; sleep 1; done", "test -f a", "echo > /f", "echo *", "$(echo ls)"]
    assert [uses_files(("sh", "-c", each)) for each in scripts] == [False] + [True] * 4


@pytest.mark.parametrize(
    "script",
    ["tail -f /dev/null", "sleep Infinity", "while :; do :; done", "until test -f /go; do sleep 1; done"],
)
async def test_some_commands_never_end(script):
    assert (await sh(script))[:2] == (None, inf)


async def test_a_play_stops_at_the_time_asked_for():
    played = await sh("echo a; sleep 1.5; echo b; sleep 1h; echo c", until=2000)
    assert ([(each.time, each.text) for each in played.output], played[:2]) == (
        [(0, "a\n"), (1500, "b\n")],
        (None, 3_601_500),
    )


async def test_a_ticking_loop_is_right_after_a_year_without_playing_the_year():
    script = 'i=0; while true; do echo "$i: $(date +%s)"; i=$((i+1)); sleep 1; done'
    lines = text_of(await sh(script, until=365 * DAY, tail=3)).splitlines()
    assert lines[-3:] == [f"{i}: {1_800_000_000 + i}" for i in range(365 * 86400 - 2, 365 * 86400 + 1)]
    whole = text_of(await sh(script, until=600_000)).splitlines()
    assert whole == [f"{i}: {1_800_000_000 + i}" for i in range(601)]


async def test_a_silent_loop_is_skipped_whole(monkeypatch):
    turns = []
    monkeypatch.setitem(PROGRAMS, "true", lambda process, arguments: turns.append(process.machine.now) or 0)
    played = await sh("echo start; while true; do sleep 1; done", until=DAY)
    assert (text_of(played), played.time, len(turns) < 10) == ("start\n", DAY + 1000, True)


async def test_a_loop_meets_each_version_of_a_file_at_its_time():
    later = FILES._replace(files={"/conf/app.ini": File(b"size=2\n"), "/go": File(b"")})
    around = AROUND._replace(history=[(0, FILES), (DAY + 500, later)])
    assert (await sh("until test -f /go; do sleep 1; done; exit 4", around=around))[:2] == (4, DAY + 1000)
    played = await sh("while :; do cat /conf/app.ini; sleep 1; done", around=around, until=DAY + 2000, tail=3)
    assert text_of(played).endswith("size=1\nsize=2\nsize=2\n")


async def test_gzip_gives_what_can_be_unpacked():
    assert gzip.decompress(as_bytes(text_of(await sh("cat /conf/raw | gzip")))) == b"\xff\0"


@pytest.mark.parametrize(
    "script",
    [
        "echo '$(wget x)'",
        'echo "a\nwget x"',
        "# $(wget x)\ntrue",
        "echo \\\nwget x",
        'echo "\\$(wget x)"',
        "if true\nthen true; fi",
    ],
)
def test_a_program_that_is_only_mentioned_does_not_keep_a_script_from_being_played(script):
    assert why_unplayable(("sh", "-c", script)) == ""
