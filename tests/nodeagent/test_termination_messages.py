"""The message of a container's terminated state: its file, its log and their limits."""

import pytest

from tests.support.behaviors import script
from tests.support.explaining import described, only_finding
from tests.support.real_pods import python, real_pod, status_of, until
from tests.support.samples import pod
from tests.support.workloads import create

FALLBACK = {"terminationMessagePolicy": "FallbackToLogsOnError"}
NUMBERS = [str(each) for each in range(100)]


def web(count=1, **fields):
    return [{"name": f"web-{number}", "image": "nginx:1.27", **fields} for number in range(count)]


def writing(text, path="dev/termination-log", code=0):
    return f"print('in the log'); open({path!r}, 'wb').write({text}); raise SystemExit({code})"


@pytest.mark.parametrize(
    ("containers", "code", "logs", "message"),
    [
        (web(), 1, ["a"], ""),
        (web(**FALLBACK), 0, ["a"], ""),
        (web(**FALLBACK), 1, NUMBERS, "\n".join(NUMBERS[20:]) + "\n"),
        (web(**FALLBACK), 1, ["a" * 100, "b" * 2040], "a" * 6 + "\n" + "b" * 2040 + "\n"),
        (web(12, **FALLBACK), 1, ["a" * 1000, "b" * 1000], "a" * 1000 + "\n" + "b" * 23),
    ],
    ids=["not asked for", "no error", "80 lines", "2 KiB", "a share of 12 KiB"],
)
async def test_the_log_stands_in_for_the_message(cluster, containers, code, logs, message):
    await script(cluster, exit={"code": code}, logs=logs)

    made = await create(cluster, pod(containers=containers, restartPolicy="Never"))

    assert {each.state.terminated.message for each in made.status.container_statuses} == {message}


@pytest.mark.parametrize(
    ("text", "message"), [("done", "done"), ("a" * 5000 + "z", "a" * 4095 + "z")], ids=["short", "long"]
)
async def test_a_played_command_reports_the_end_of_its_file_and_not_its_log(cluster, text, message):
    command = ["sh", "-c", f"echo in the log; printf {text} > /tmp/why; exit 1"]
    containers = web(command=command, terminationMessagePath="/tmp/why", **FALLBACK)

    made = await create(cluster, pod(containers=containers, restartPolicy="Never"))

    assert status_of(made).state.terminated.message == message


async def test_a_crash_loop_is_explained_by_its_last_message(cluster):
    await script(cluster, exit={"code": 1}, logs=["no database"])

    made = await create(cluster, pod(containers=web(**FALLBACK)))

    assert "Last State: Terminated Reason: Error Message: no database" in described(made)
    assert (await only_finding(cluster, made)).details == ("It said: no database",)


async def test_each_process_reports_the_end_of_its_own_file(real):
    long = python(writing("b'a' * 5000 + b'z'"), "long")
    silent = python("pass", "silent")
    main = python(writing(r"b'bad \xff'", "out/why", code=1), terminationMessagePath="/out/why", **FALLBACK)
    await real.client.create(real_pod(main, initContainers=[long, silent]))

    ended = await until(real.client, lambda pod: pod.status.phase == "Failed")

    statuses = (*ended.status.init_container_statuses, status_of(ended))
    assert [each.state.terminated.message for each in statuses] == ["a" * 4095 + "z", "", "bad \ufffd"]


async def test_a_process_that_fails_with_an_empty_file_reports_its_log(real):
    await real.client.create(real_pod(python(writing("b''", code=1), **FALLBACK)))

    ended = await until(real.client, lambda pod: pod.status.phase == "Failed")

    assert status_of(ended).state.terminated.message == "in the log\n"
