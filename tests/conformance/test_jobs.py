"""Jobs and CronJobs. Where it matters how a pod ends, it fits no node and the test ends it."""

from datetime import UTC, datetime

import pytest

from tests.support.blackbox import condition
from tests.support.jobs import INDEX, TRACKING, cron_job_manifest, job_manifest, on_exit_code

NOWHERE = {"nodeSelector": {"no": "node"}}
LONG_AGO = "2020-01-01T00:00:00Z"  # A pod that failed then has no back-off left.


async def held_job(kube, pods, **spec):
    await kube.create(job_manifest(pod=NOWHERE, **spec))
    return await waiting_pods(kube, pods)


async def waiting_pods(kube, count):
    def waiting(pods):
        return [p for p in pods if p["status"]["phase"] == "Pending" and "deletionTimestamp" not in p["metadata"]]

    found = waiting(await kube.until_all("pods", lambda pods: len(waiting(pods)) == count))
    return sorted(found, key=lambda pod: pod["metadata"]["name"])


async def end(kube, pod, code=0, **status):
    state = {"terminated": {"exitCode": code, "finishedAt": LONG_AGO}}
    container = {"name": "work", "image": "busybox", "imageID": "", "ready": False, "restartCount": 0, "state": state}
    status |= {"phase": "Failed" if code else "Succeeded", "containerStatuses": [container]}
    await kube.patch("pods", pod["metadata"]["name"], {"status": status}, subresource="status")


async def finished(kube, kind):
    return await kube.until("jobs", "work", lambda job: condition(job, kind))


def verdicts(job):
    return [(each["type"], each["status"], each["reason"], each["message"]) for each in job["status"]["conditions"]]


def failure(reason, message):
    return [(kind, "True", reason, message) for kind in ("FailureTarget", "Failed")]


def counts(job):
    return {name: value for name, value in job["status"].items() if name != "conditions" and "Time" not in name}


def settled(**counts):
    return {"ready": 0, "terminating": 0, "uncountedTerminatedPods": {}, **counts}


async def event(kube, reason):
    found = await kube.event(reason)
    return found["type"], found["source"]["component"], found["message"]


async def test_a_job_runs_to_completion(kube):
    await kube.create(job_manifest(completions=5, parallelism=2))

    job = await finished(kube, "Complete")

    reached = ("True", "CompletionsReached", "Reached expected number of succeeded pods")
    assert verdicts(job) == [("SuccessCriteriaMet", *reached), ("Complete", *reached)]
    assert counts(job) == settled(succeeded=5)
    assert job["status"]["startTime"] <= job["status"]["completionTime"]
    assert [pod["metadata"].get("finalizers") for pod in await kube.list("pods")] == [None] * 5
    assert await event(kube, "Completed") == ("Normal", "job-controller", "Job completed")


async def test_the_pods_of_an_indexed_job_know_their_index(kube):
    pods = await held_job(kube, 6, completionMode="Indexed", completions=6, parallelism=6)

    meta, spec = pods[2]["metadata"], pods[2]["spec"]
    assert (meta["generateName"], spec["hostname"], meta["finalizers"]) == ("work-2-", "work-2", [TRACKING])
    assert (meta["labels"][INDEX], meta["annotations"]) == ("2", {INDEX: "2"})
    source = {"fieldRef": {"apiVersion": "v1", "fieldPath": f"metadata.labels['{INDEX}']"}}
    assert spec["containers"][0]["env"] == [{"name": "JOB_COMPLETION_INDEX", "valueFrom": source}]

    for index in (0, 1, 3, 4, 5):
        await end(kube, pods[index])
    job = await kube.until("jobs", "work", lambda job: job["status"]["succeeded"] == 5)
    assert counts(job) == settled(active=1, succeeded=5, completedIndexes="0,1,3-5")


async def test_a_work_queue_completes_when_its_last_pod_has_ended(kube):
    first, second = await held_job(kube, 2, parallelism=2)

    await end(kube, first)
    await kube.until("jobs", "work", lambda job: job["status"]["succeeded"] == job["status"]["active"] == 1)
    await end(kube, second, 1)

    assert counts(await finished(kube, "Complete")) == settled(succeeded=1, failed=1)


async def test_a_job_past_its_backoff_limit_fails_and_stops_its_other_pods(kube):
    first, _ = await held_job(kube, 2, completions=2, parallelism=2, backoffLimit=0)

    await end(kube, first, 1)

    job, why = await finished(kube, "Failed"), "Job has reached the specified backoff limit"
    assert verdicts(job) == failure("BackoffLimitExceeded", why)
    assert counts(job) == settled(failed=2)
    assert await event(kube, "BackoffLimitExceeded") == ("Warning", "job-controller", why)


async def test_a_job_fails_at_its_deadline(kube):
    await kube.create(job_manifest(pod=NOWHERE, activeDeadlineSeconds=2))

    job = await finished(kube, "Failed")

    assert verdicts(job) == failure("DeadlineExceeded", "Job was active longer than specified deadline")
    assert counts(job) == settled(failed=1)


async def test_a_deleted_pod_counts_as_failed(kube):
    (pod,) = await held_job(kube, 1)

    await kube.delete("pods", pod["metadata"]["name"])

    await kube.until_gone("pods", pod["metadata"]["name"])
    job = await kube.until("jobs", "work", lambda job: job["status"]["failed"] and not job["status"]["terminating"])
    assert counts(job) == settled(failed=1)


async def test_a_failure_policy_ignores_one_pod_and_fails_the_job_for_another(kube):
    policy = on_exit_code("FailJob", 42)
    policy["rules"].insert(0, {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]})
    (first,) = await held_job(kube, 1, podFailurePolicy=policy)

    await end(kube, first, 42, conditions=[{"type": "DisruptionTarget", "status": "True"}])
    (second,) = await waiting_pods(kube, 1)
    await end(kube, second, 42)

    job, pod = await finished(kube, "Failed"), f"{kube.namespace}/{second['metadata']['name']}"
    why = f"Container work for pod {pod} failed with exit code 42 matching FailJob rule at index 1"
    assert verdicts(job) == failure("PodFailurePolicy", why)
    assert counts(job) == settled(failed=1)


async def test_each_index_has_its_own_limit(kube):
    bad, good = await held_job(kube, 2, completionMode="Indexed", completions=2, parallelism=2, backoffLimitPerIndex=1)

    await end(kube, good)
    await end(kube, bad, 1)
    (again,) = await waiting_pods(kube, 1)
    await end(kube, again, 1)

    job = await finished(kube, "Failed")
    assert again["metadata"]["annotations"] == {INDEX: "0", "batch.kubernetes.io/job-index-failure-count": "1"}
    assert verdicts(job) == failure("FailedIndexes", "Job has failed indexes")
    assert counts(job) == settled(succeeded=1, failed=2, completedIndexes="1", failedIndexes="0")


async def test_too_many_failed_indexes_fail_the_job(kube):
    limits = {"backoffLimitPerIndex": 5, "maxFailedIndexes": 0, "podFailurePolicy": on_exit_code("FailIndex", 3)}
    _, second = await held_job(kube, 2, completionMode="Indexed", completions=2, parallelism=2, **limits)

    await end(kube, second, 3)

    job, why = await finished(kube, "Failed"), "Job has exceeded the specified maximal number of failed indexes"
    assert verdicts(job) == failure("MaxFailedIndexesExceeded", why)
    assert counts(job) == settled(failed=2, failedIndexes="1")


async def test_a_success_policy_ends_the_job_early(kube):
    policy = {"rules": [{"succeededIndexes": "0"}, {"succeededIndexes": "1-2", "succeededCount": 1}]}
    pods = await held_job(kube, 3, completionMode="Indexed", completions=3, parallelism=3, successPolicy=policy)

    await end(kube, pods[2])

    job, met = await finished(kube, "Complete"), ("True", "SuccessPolicy", "Matched rules at index 1")
    assert verdicts(job) == [("SuccessCriteriaMet", *met), ("Complete", *met)]
    assert counts(job) == settled(succeeded=1, completedIndexes="2")


async def test_a_job_is_suspended_and_resumed(kube):
    await kube.create(job_manifest(pod=NOWHERE, suspend=True))
    job = await kube.until("jobs", "work", lambda job: condition(job, "Suspended"))
    assert verdicts(job) == [("Suspended", "True", "JobSuspended", "Job suspended")]
    assert "startTime" not in job["status"]

    await kube.patch("jobs", "work", {"spec": {"suspend": False}})
    job = await kube.until("jobs", "work", lambda job: job["status"]["active"] and job["status"]["startTime"])
    assert verdicts(job) == [("Suspended", "False", "JobResumed", "Job resumed")]
    assert await event(kube, "Resumed") == ("Normal", "job-controller", "Job resumed")

    await kube.patch("jobs", "work", {"spec": {"suspend": True}})
    await kube.until_all("pods", lambda pods: not pods)
    job = await kube.until("jobs", "work", lambda job: counts(job) == settled())
    assert "startTime" in job["status"]


@pytest.mark.parametrize(("propagation", "left"), [("Background", 0), ("Foreground", 0), ("Orphan", 1)])
async def test_the_pods_of_a_deleted_job_lose_their_finalizer(kube, propagation, left):
    (pod,) = await held_job(kube, 1)
    # Kubernetes orphans only the pods that its controllers have seen, and this count shows that they have.
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    await kube.patch("pods", pod["metadata"]["name"], {"status": ready}, "strategic", subresource="status")
    await kube.until("jobs", "work", lambda job: job["status"]["ready"])

    await kube.delete("jobs", "work", propagationPolicy=propagation)

    await kube.until_gone("jobs", "work")
    pods = await kube.until_all("pods", lambda pods: not any("finalizers" in pod["metadata"] for pod in pods))
    await kube.until_all("pods", lambda pods: len(pods) == left)
    assert not any("ownerReferences" in pod["metadata"] for pod in pods[:left])


async def test_a_finished_job_expires_with_its_pods(kube):
    (pod,) = await held_job(kube, 1, ttlSecondsAfterFinished=0)

    await end(kube, pod)

    await kube.until_gone("jobs", "work")
    assert await kube.list("pods") == []


async def test_a_cron_job_makes_up_only_its_latest_missed_run(kube):
    await kube.create(cron_job_manifest("@yearly", {"pod": NOWHERE}, timeZone="Asia/Kolkata"))

    await kube.patch("cronjobs", "tick", {"status": {"lastScheduleTime": LONG_AGO}}, subresource="status")

    cron_job = await kube.until("cronjobs", "tick", lambda each: each["status"]["active"])
    (job,) = await kube.list("jobs")
    meta, due = job["metadata"], datetime.fromisoformat(cron_job["status"]["lastScheduleTime"])
    assert 0 <= (datetime.now(UTC) - due).days <= 366
    assert meta["name"] == f"tick-{int(due.timestamp()) // 60}"
    scheduled = {"batch.kubernetes.io/cronjob-scheduled-timestamp": f"{due.year + 1}-01-01T00:00:00+05:30"}
    assert (meta["annotations"], meta["labels"]) == (scheduled, {"app": "tick"})
    (active,) = cron_job["status"]["active"]
    assert active.keys() == {"apiVersion", "kind", "namespace", "name", "uid", "resourceVersion"}

    await end(kube, *await waiting_pods(kube, 1))

    cron_job = await kube.until("cronjobs", "tick", lambda each: each["status"]["lastSuccessfulTime"])
    assert "active" not in cron_job["status"]
    saw = f"Saw completed job: {meta['name']}, condition: Complete"
    assert await event(kube, "SawCompletedJob") == ("Normal", "cronjob-controller", saw)

    await kube.patch("cronjobs", "tick", {"spec": {"successfulJobsHistoryLimit": 0}})
    assert await event(kube, "SuccessfulDelete") == ("Normal", "cronjob-controller", f"Deleted job {meta['name']}")
