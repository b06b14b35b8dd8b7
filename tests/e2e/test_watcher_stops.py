"""What a real `mkp down` does to runs that are under way."""

import json
import sys
import threading

from minikube_py.api import encode
from tests.support.processes import PATIENCE, process_cluster, wait_for
from tests.support.samples import config_map
from tests.support.watching import receiver, runbook, watcher

ONCE_FOR_EVER = (
    "import os, sys, time; again = os.path.exists(sys.argv[1]); open(sys.argv[1], 'w'); again or time.sleep(600)"
)


def test_an_open_call_is_not_repeated_and_a_running_job_is_run_again(tmp_path):
    mark, has_come, may_answer = tmp_path / "ran", threading.Event(), threading.Event()
    container = {"name": "work", "image": "python", "command": [sys.executable, "-c", ONCE_FOR_EVER, str(mark)]}
    job = {"backoffLimit": 0, "template": {"spec": {"runtimeClassName": "process", "containers": [container]}}}

    def answer_late():
        has_come.set()
        may_answer.wait(5)  # Within the time that a call has, however slowly `mkp down` starts.

    with receiver(before_answer=answer_late) as server, process_cluster(tmp_path / "c", "--allow-processes") as cluster:

        def apply(*objects):
            cluster.mkp("apply", "-f", "-", input="\n---\n".join(encode(each).decode() for each in objects))

        def finished():
            runs = json.loads(cluster.mkp("get", "interceptions", "-o", "json").stdout)["items"]
            statuses = {each["spec"]["watcher"]: each["status"] for each in runs}
            return all("finished" in each for each in statuses.values()) and statuses

        caller = watcher("caller", events=["Deleted"], runbook={"name": "call"})
        apply(runbook(job=job), runbook("call", webhook={"url": server.url}), watcher(events=["Created"]), caller)
        apply(config_map())
        wait_for(mark.exists)
        cluster.mkp("delete", "configmap/settings")
        assert has_come.wait(PATIENCE)

        cluster.mkp("down")
        may_answer.set()
        cluster.mkp("up", "--allow-processes")
        runs = wait_for(finished)

    assert (runs["caller"]["phase"], runs["caller"]["attempts"], len(server.calls)) == ("Succeeded", 1, 1)
    assert runs["guard"]["phase"] == "Succeeded"
    assert runs["guard"]["message"] == "the cluster stopped while it ran, so it was run again"
