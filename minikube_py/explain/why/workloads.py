"""Examines workloads: what blocks them, apart from the problems of their pods."""

from collections.abc import Iterable

from minikube_py.actions.rollout import condition, progress
from minikube_py.api.encoding.conform import Path
from minikube_py.api.rules.pod_commands import command_of
from minikube_py.api.rules.pods import was_rejected
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Event, Pod
from minikube_py.explain.events import in_order
from minikube_py.explain.why import refusals
from minikube_py.explain.why.dependencies import path_of
from minikube_py.explain.why.facts import ApiObject, Cause, Examiner, Facts, Results
from minikube_py.explain.why.services import governing_service

_JOB_CONTROLLER = "kubernetes.io/job-controller"
_SUSPENDED = Cause("is suspended", "set spec.suspend to false", severity="note")
_POD = ("spec", "template", "spec")


async def _deployment(obj: ApiObject, facts: Facts) -> Results:
    if obj.json["spec"].get("paused"):
        remedy = f"`mkp rollout resume deployment/{obj.name} -n {obj.namespace}`"
        yield Cause("its rollout is paused", remedy, path=("spec", "paused"), severity="warning")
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
        remedy = "check its nodeSelector, affinity and tolerations against the nodes"
        field = "nodeSelector" if "nodeSelector" in spec["template"]["spec"] else "affinity"
        yield Cause("no node suits its pods", remedy, path=(*_POD, field), severity="warning")
    if (seconds := spec.get("minReadySeconds")) and status.get("readyReplicas", 0) > status.get("availableReplicas", 0):
        problem = f"its ready pods become available only after minReadySeconds ({seconds})"
        yield Cause(problem, "wait", path=("spec", "minReadySeconds"), severity="warning", may_pass=True)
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
            severity="note",
        )
    elif spec.get("podManagementPolicy") == "OrderedReady":
        first = spec.get("ordinals", {}).get("start", 0) + strategy.get("rollingUpdate", {}).get("partition", 0)
        for pod in outdated:
            if (
                int(pod.name.rpartition("-")[2]) >= first
                and condition(pod.json["status"], "Ready").get("status") != "True"
            ):
                problem = f"pod/{pod.name} has an older template, and is not replaced until it is ready"
                yield Cause(problem, f"if the current template fixes it, `{_delete(pod)}`", path=("spec", "template"))
    if facts.rehearsal and (cause := await governing_service(obj, facts)):
        yield cause
    async for result in _replicated(obj, facts):
        yield result


def _delete(pod: ApiObject) -> str:
    return f"mkp delete pod {pod.name} -n {pod.namespace}"


async def _job(obj: ApiObject, facts: Facts) -> Results:
    spec, status, state = obj.json["spec"], obj.json.get("status", {}), progress(obj.json)
    if state and state.done:
        return
    if failure := condition(status, "Failed"):
        problem = f"has failed: {failure.get('message') or failure.get('reason')}"
        cause = Cause(problem, "fix the cause, and create it again")
        if failure.get("reason") == "DeadlineExceeded":
            yield cause._replace(path=("spec", "activeDeadlineSeconds"))
        elif await facts.owned_by(obj):  # Its pods say why.
            yield cause._replace(severity="note")
        else:
            yield await _failed_without_pods(cause, obj.typed(Job), facts)
    elif spec.get("suspend"):
        yield _SUSPENDED
    elif spec.get("parallelism") == 0:
        yield Cause("has a parallelism of 0", "raise spec.parallelism", severity="note")
    elif (manager := spec.get("managedBy", _JOB_CONTROLLER)) != _JOB_CONTROLLER and not status:
        remedy = "run it, or create the Job again without spec.managedBy"
        yield Cause(f'waits for the controller "{manager}"', remedy, path=("spec", "managedBy"), severity="warning")
    elif status.get("active", 0) < spec.get("parallelism", 1) and (refusal := await _creation_failure(obj, facts)):
        yield refusal
    for each in await facts.owned_by(obj):
        yield each


async def _failed_without_pods(cause: Cause, job: Job, facts: Facts) -> Cause:
    """A Job deletes a pod that has restarted too often. In a rehearsal, a played command or a rule made it fail."""
    if facts.rehearsal is None:
        return cause
    from minikube_py.api.shell.player import may_be_playable
    from minikube_py.explain.why.images import allowing_for_image

    pod = Pod(spec=job.spec.template.spec)
    for container in (it for it in pod.spec.init_containers + pod.spec.containers if may_be_playable(command_of(it))):
        path = ("spec", "template", *path_of(pod, container), "args" if container.args else "command")
        return allowing_for_image(cause._replace(path=path), container)
    return cause


async def _cron_job(obj: ApiObject, facts: Facts) -> Results:
    spec, active = obj.json["spec"], obj.json.get("status", {}).get("active")
    if spec.get("suspend"):
        yield _SUSPENDED
    elif cause := await _creation_failure(obj, facts, "Jobs"):
        yield cause
    elif active and spec.get("concurrencyPolicy") == "Forbid":
        problem = f"starts no Job while job/{active[0]['name']} runs, as its concurrencyPolicy is Forbid"
        yield Cause(problem, "wait for that Job, or delete it", severity="note")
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
    what = "claims" if message.startswith("create Claim ") else what
    spec = obj.json["spec"]["template"]["spec"] if what == "pods" else None
    cause = await refusals.explained(message, spec, obj.namespace, facts)
    if what != "pods":
        path: Path = ("spec", "volumeClaimTemplates" if what == "claims" else "jobTemplate")
    elif "exceeded quota" in message and (obj.json.get("status", {}).get("replicas") or "requested: pods=" in message):
        path = ("spec", "replicas")  # Each pod fits, but not all of them.
    else:
        path = ("spec", "template", *cause.path)
    return cause._replace(problem=cause.of_owner or f"cannot create its {what}: {cause.problem}", path=path)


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
