"""Asks `why` about each manifest's object, and traces each cause back to a field of that manifest."""

import re
from collections import deque
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from minikube_py.actions.manifests.documents import Manifest
from minikube_py.actions.rollout import progress
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.encoding.conform import Path
from minikube_py.api.meta.model import Json
from minikube_py.api.types.core_v1 import PersistentVolumeClaim, Pod
from minikube_py.check.findings import Finding, about, error, warning
from minikube_py.explain.why import examine
from minikube_py.explain.why.facts import ApiObject, Cause, Facts, Identity
from minikube_py.explain.why.pods import examine_unmade

_NEVER_ENDS = "it has not finished in the time that a check lets pass"


class Diagnosis(NamedTuple):
    """The state of one manifest's object. Each cause is worded for it, and has the path of a field in it."""

    manifest: Manifest
    causes: list[Cause]
    is_unfinished: bool  # Whether it is a workload that has not rolled out or completed.

    @property
    def may_pass(self) -> bool:
        return any(each.may_pass for each in self.causes)

    def findings(self, prefix: str = "") -> list[Finding]:
        """One for each problem and field, however many pods have it."""
        by_problem = {each.problem: each for each in reversed(self.causes) if each.severity != "note"}
        by_field = {(each.severity, each.path or each.problem): each for each in by_problem.values()}
        return [
            (error if each.severity == "error" else warning)(about(self.manifest, each.path, prefix + each.problem))
            for each in by_field.values()
        ]


def identity_of(target: Target) -> Identity:
    return target.resource.kind, target.namespace, target.name


async def diagnose(target: Target, manifest: Manifest, facts: Facts, checked: Collection[Identity]) -> Diagnosis:
    """Follows what the object owns, and its pods' claims. What is `checked` has a diagnosis of its own."""
    if (root := await facts.find(target.resource, target.name, target.namespace)) is None:
        return Diagnosis(manifest, [], False)
    causes: list[Cause] = []
    queue, seen, has_pods = deque([root]), {root.metadata["uid"]}, False
    while queue:
        current = queue.popleft()
        has_pods |= current.resource == Pod.RESOURCE
        async for found in examine(current, facts):
            if isinstance(found, Cause):
                causes.append(found if current is root else _for_root(found, current, root))
            elif found.metadata["uid"] in seen:
                continue
            elif (found.resource.kind, found.namespace, found.name) in checked:
                causes.append(Cause(f"depends on {found.name}", "", severity="note"))
            elif found.resource == PersistentVolumeClaim.RESOURCE or _is_owned_by(found, current):
                seen.add(found.metadata["uid"])
                queue.append(found)
    if not has_pods and any(each.severity == "error" for each in causes):
        causes += await in_template(root.json, root.namespace, facts)
    state = progress(root.json)
    is_unfinished = state is not None and not state.done
    if state and is_unfinished and all(each.severity == "warning" and not _holds_up(each) for each in causes):
        if root.resource.kind == "Job" and not state.failed:
            causes.append(Cause(_NEVER_ENDS, "", severity="warning", may_pass=True))
        else:
            causes.append(Cause(f"it is stuck: {state.message.rstrip('.')}", "", may_pass=not state.failed))
    return Diagnosis(manifest, [_with_details(each) for each in causes], is_unfinished)


async def in_template(workload: Json, namespace: str, facts: Facts) -> list[Cause]:
    """The errors in the template of a workload that has no pods to show them, as when it is refused."""
    path, template = _template_path(workload["kind"]), workload
    try:
        for step in path:
            template = template[step]
        pod = from_dict(Pod, {"metadata": {"namespace": namespace}, "spec": template["spec"]})
        claimed = [each["metadata"]["name"] for each in workload["spec"].get("volumeClaimTemplates", ())]
    except (KeyError, TypeError, msgspec.ValidationError):
        return []
    causes = await examine_unmade(pod, facts)
    return [
        each._replace(problem=each.of_owner or each.problem, path=(*path, *each.path))
        for each in causes
        if each.severity == "error" and '""' not in each.problem and not any(it in each.path for it in claimed)
    ]


def _template_path(kind: str) -> tuple[str, ...]:
    return {"Pod": (), "CronJob": ("spec", "jobTemplate", "spec", "template")}.get(kind, ("spec", "template"))


def _holds_up(cause: Cause) -> bool:
    return not {"imagePullSecrets", "livenessProbe", "subPath"} & {*cause.path}


def _is_owned_by(obj: ApiObject, owner: ApiObject) -> bool:
    return any(each["uid"] == owner.metadata["uid"] for each in obj.metadata.get("ownerReferences", ()))


def _for_root(cause: Cause, obj: ApiObject, root: ApiObject) -> Cause:
    """The cause of a pod, claim, ReplicaSet or Job, as one of the object that it was made for."""
    job: Path = ("spec", "jobTemplate") if root.resource.kind == "CronJob" else ()
    template = _template_path(root.resource.kind)
    if obj.resource == Pod.RESOURCE:
        is_sentence = cause.problem.startswith(("the ", "its "))
        problem = cause.of_owner or (cause.problem if is_sentence else f"its pod {cause.problem}")
        return cause._replace(problem=problem, path=(*template, *cause.path))
    if obj.resource != PersistentVolumeClaim.RESOURCE:
        return cause._replace(problem=f"its Job {cause.problem}" if job else cause.problem, path=(*job, *cause.path))
    for at, each in enumerate(root.json["spec"].get("volumeClaimTemplates", ())):
        if re.fullmatch(rf"{re.escape(each['metadata']['name'])}-{re.escape(root.name)}-\d+", obj.name):
            problem = f'its claim "{each["metadata"]["name"]}" {cause.problem}'
            return cause._replace(problem=problem, path=("spec", "volumeClaimTemplates", at, *cause.path))
    which = "ephemeral claim" if obj.metadata.get("ownerReferences") else f'claim "{obj.name}"'
    return cause._replace(problem=f"its {which} {cause.problem}", path=(*template, "spec", "volumes"))


def _with_details(cause: Cause) -> Cause:
    """Adds the first detail to an error, since a finding is one line."""
    if cause.severity != "error" or not cause.details:
        return cause
    return cause._replace(problem=f"{cause.problem.rstrip('.')} ({cause.details[0]})", details=())
