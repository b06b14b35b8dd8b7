"""Finds why an object is not healthy, by following what it owns or selects down to the root causes."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from minikube_py.actions.rollout import progress
from minikube_py.actions.targets import reference
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.explain.states import state_of
from minikube_py.explain.why import others, pods, services, workloads
from minikube_py.explain.why.facts import ApiObject, Cause, Examiner, Facts, Results
from minikube_py.explain.why.simulated import unplayed_commands

_EXAMINERS: dict[str, Examiner] = {
    "pods": pods.examine,
    **workloads.EXAMINERS,
    **services.EXAMINERS,
    **others.EXAMINERS,
}


@dataclass
class Finding:
    """One cause, and all the objects of one kind that have it."""

    resource: Resource
    problem: str
    remedy: str
    details: tuple[str, ...] = ()
    names: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        who = reference(self.resource, self.names[0])
        if len(self.names) > 1:
            who = f"{len(self.names)} {self.resource.plural}, such as {self.names[0]}"
        yield f"{who}: {self.problem}"
        yield from (f"  {each}" for each in self.details)
        yield f"  To fix it: {self.remedy}"


@dataclass
class Answer:
    headline: str
    findings: list[Finding]
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        below = [*(line for finding in self.findings for line in finding.lines()), *self.notes]
        return [self.headline, *(f"  {line}" for line in below)]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def examine(obj: ApiObject, facts: Facts) -> Results:
    """What is wrong with the object itself, and the objects to examine next."""
    if "deletionTimestamp" in obj.metadata:
        return others.examine_deletion(obj, facts)
    return _EXAMINERS.get(obj.resource.full_name, others.examine_any)(obj, facts)


async def why(facts: Facts, resource: Resource, obj: Json) -> Answer:
    findings: dict[tuple[Resource, str], Finding] = {}
    queue, seen = deque([ApiObject(resource, obj)]), {obj["metadata"]["uid"]}
    while queue:
        current = queue.popleft()
        async for found in examine(current, facts):
            if isinstance(found, Cause):
                fresh = Finding(current.resource, found.problem, found.remedy, found.details)
                finding = findings.setdefault((current.resource, found.problem), fresh)
                if finding.names[-1:] != [current.name]:
                    finding.names.append(current.name)
            elif found.metadata["uid"] not in seen:
                seen.add(found.metadata["uid"])
                queue.append(found)
    notes = await unplayed_commands(ApiObject(resource, obj), facts)
    if facts.forbidden:
        notes.append(f"You may not list {', '.join(sorted(facts.forbidden))}, so this may miss a cause.")
    return Answer(_headline(resource, obj, bool(findings)), list(findings.values()), notes)


def _headline(resource: Resource, obj: Json, has_findings: bool) -> str:
    name = reference(resource, obj["metadata"]["name"])
    if "deletionTimestamp" in obj["metadata"]:
        return f"{name} is being deleted."
    if resource.full_name != "pods" and (state := progress(obj)) and not state.done:
        return state.message
    if has_findings:
        return f"{name} needs attention."
    if (own := state_of(obj)) and own.is_unwell:
        return f"{name} needs attention: {own.text.lower()}."
    if resource.full_name in workloads.EXAMINERS and obj["spec"].get("replicas") == 0:
        return f"{name} is scaled to zero, so it runs no pods."
    return f"Nothing is wrong with {name}."
