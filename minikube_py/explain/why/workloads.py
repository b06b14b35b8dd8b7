"""Examines workloads: what blocks them, apart from the problems of their pods."""

import re
from collections.abc import Iterable

from minikube_py.actions.rollout import condition, progress
from minikube_py.api.rules.pods import was_rejected
from minikube_py.api.types.core_v1 import Event, Pod
from minikube_py.explain.events import in_order
from minikube_py.explain.why.facts import ApiObject, Cause, Examiner, Facts, Results

_JOB_CONTROLLER = "kubernetes.io/job-controller"
_REMEDIES = {
    r"exceeded quota: ([^,]+),": 'raise the ResourceQuota "{}", or ask for less',
    r"failed quota: ([^:]+): must specify": 'set what the ResourceQuota "{}" counts, or add a LimitRange',
    r"(?:usage|ratio) per (Container|Pod|PersistentVolumeClaim) is": "keep each {} within the namespace's LimitRange",
    r'serviceaccount "([^"]+)" not found': 'create the ServiceAccount "{}"',
    r"no PriorityClass with name (\S+) was found": 'create the PriorityClass "{}"',
    r'RuntimeClass "([^"]+)" not found': 'create the RuntimeClass "{}"',
    r'violates PodSecurity "(\w+):': "make the pod meet the {} standard, or relax the namespace's pod-security labels",
    r'webhook "([^"]+)"': 'satisfy or remove the webhook "{}"',
}


async def _deployment(obj: ApiObject, facts: Facts) -> Results:
    if obj.json["spec"].get("paused"):
        yield Cause("its rollout is paused", f"`mkp rollout resume deployment/{obj.name} -n {obj.namespace}`")
    for each in await facts.owned_by(obj):
        yield each


async def _replicated(obj: ApiObject, facts: Facts) -> Results:
    spec, status = obj.json["spec"], obj.json.get("status", {})
    owned = await facts.owned_by(obj)
    # A pod that has ended is replaced, so it is history and not a cause.
    live = [each for each in owned if each.resource == Pod.RESOURCE and not _has_ended(each)]
    if len(live) < status.get("desiredNumberScheduled", spec.get("replicas", 0)):
        if cause := await _creation_failure(obj, facts):
            yield cause
        else:  # A DaemonSet waits before it replaces a pod that its node refused.
            live += [each for each in owned if each.resource == Pod.RESOURCE and was_rejected(each.typed(Pod))]
    if status.get("desiredNumberScheduled") == 0 and status.get("observedGeneration"):
        yield Cause("no node suits its pods", "check its nodeSelector, affinity and tolerations against the nodes")
    if (seconds := spec.get("minReadySeconds")) and status.get("readyReplicas", 0) > status.get("availableReplicas", 0):
        yield Cause(f"its ready pods become available only after minReadySeconds ({seconds})", "wait")
    for each in live:
        yield each


async def _stateful_set(obj: ApiObject, facts: Facts) -> Results:
    spec, wanted = obj.json["spec"], obj.json.get("status", {}).get("updateRevision")
    pods = [each for each in await facts.owned_by(obj) if each.resource == Pod.RESOURCE]
    outdated = [
        each
        for each in pods
        if each.metadata.get("labels", {}).get("controller-revision-hash") != wanted
        and "deletionTimestamp" not in each.metadata
    ]
    strategy = spec.get("updateStrategy", {})
    if outdated and strategy.get("type") == "OnDelete":
        yield Cause(
            "has pods of an older template, which its strategy OnDelete keeps",
            f"delete them, as with `{_delete(outdated[0])}`",
        )
    elif spec.get("podManagementPolicy") == "OrderedReady":
        first = spec.get("ordinals", {}).get("start", 0) + strategy.get("rollingUpdate", {}).get("partition", 0)
        for pod in outdated:
            if (
                int(pod.name.rpartition("-")[2]) >= first
                and condition(pod.json["status"], "Ready").get("status") != "True"
            ):
                problem = f"pod/{pod.name} has an older template, and is not replaced until it is ready"
                yield Cause(problem, f"if the current template fixes it, `{_delete(pod)}`")
    async for result in _replicated(obj, facts):
        yield result


def _delete(pod: ApiObject) -> str:
    return f"mkp delete pod {pod.name} -n {pod.namespace}"


async def _job(obj: ApiObject, facts: Facts) -> Results:
    spec, status, state = obj.json["spec"], obj.json.get("status", {}), progress(obj.json)
    if state and state.done:
        return
    if failure := condition(status, "Failed"):
        yield Cause(
            f"has failed: {failure.get('message') or failure.get('reason')}", "fix the cause, and create it again"
        )
    elif spec.get("suspend"):
        yield Cause("is suspended", "set spec.suspend to false")
    elif spec.get("parallelism") == 0:
        yield Cause("has a parallelism of 0", "raise spec.parallelism")
    elif (manager := spec.get("managedBy", _JOB_CONTROLLER)) != _JOB_CONTROLLER and not status:
        yield Cause(f'waits for the controller "{manager}"', "run it, or create the Job again without spec.managedBy")
    elif status.get("active", 0) < spec.get("parallelism", 1) and (cause := await _creation_failure(obj, facts)):
        yield cause
    for each in await facts.owned_by(obj):
        yield each


async def _cron_job(obj: ApiObject, facts: Facts) -> Results:
    spec, active = obj.json["spec"], obj.json.get("status", {}).get("active")
    if spec.get("suspend"):
        yield Cause("is suspended", "set spec.suspend to false")
    elif cause := await _creation_failure(obj, facts, "Jobs"):
        yield cause
    elif active and spec.get("concurrencyPolicy") == "Forbid":
        problem = f"starts no Job while job/{active[0]['name']} runs, as its concurrencyPolicy is Forbid"
        yield Cause(problem, "wait for that Job, or delete it")
    # Its newest Jobs, back to the last one that has ended.
    for job in sorted(await facts.owned_by(obj), key=lambda job: (job.metadata["creationTimestamp"], job.name))[::-1]:
        yield job
        if (state := progress(job.json)) and (state.done or state.failed):
            return


async def _creation_failure(obj: ApiObject, facts: Facts, what: str = "pods") -> Cause | None:
    """Why the API server last refused something that this workload tried to create."""
    message = condition(obj.json.get("status", {}), "ReplicaFailure").get("message", "")
    if not message:
        events = (await facts.objects(Event.RESOURCE, obj.namespace)).values()
        message = _latest_failure(
            each for each in events if each.json["involvedObject"].get("uid") == obj.metadata["uid"]
        )
    if not message:
        return None
    # Drops the pod's name, which differs with each attempt.
    reason = message.rpartition(" is forbidden: ")[2]
    remedies = (
        remedy.format(*found.groups()) for text, remedy in _REMEDIES.items() if (found := re.search(text, reason))
    )
    what = "claims" if message.startswith("create Claim ") else what
    return Cause(f"cannot create its {what}: {reason}", next(remedies, "change the template so that it is accepted"))


def _latest_failure(events: Iterable[ApiObject]) -> str:
    creations = in_order(
        each.json for each in events if each.json.get("reason") in ("FailedCreate", "SuccessfulCreate")
    )
    failures = [each for each in creations[-1:] if each["reason"] == "FailedCreate"]
    return str(failures[0].get("message", "")) if failures else ""


def _has_ended(pod: ApiObject) -> bool:
    return "deletionTimestamp" not in pod.metadata and pod.json["status"].get("phase") in ("Succeeded", "Failed")


EXAMINERS: dict[str, Examiner] = {
    "deployments.apps": _deployment,
    "replicasets.apps": _replicated,
    "replicationcontrollers": _replicated,
    "statefulsets.apps": _stateful_set,
    "daemonsets.apps": _replicated,
    "jobs.batch": _job,
    "cronjobs.batch": _cron_job,
}
