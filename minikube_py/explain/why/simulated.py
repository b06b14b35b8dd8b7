"""Explains what simulation leaves undone: commands that are not played, and the objects that they would make."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import controller_of
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.pod_commands import SIMULATED_SCHEME, why_not_played
from minikube_py.api.rules.pod_dependencies import Dependency, environment_dependencies, volume_dependencies
from minikube_py.api.types.core_v1 import Container, Event, PersistentVolumeClaim, Pod, Secret
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.explain.why import makers
from minikube_py.explain.why.absent import mentions
from minikube_py.explain.why.facts import ApiObject, Facts

STAND_IN = "mkp.local/stand-in"  # The annotation of an object that a rehearsal has made up.

_IMAGE = re.compile(r'image "([^"]+)"')
_MAKING = re.compile("secret|config-?map|cert|kubectl|create|generate", re.IGNORECASE)
_CONTAINER = re.compile(r"\{(.+)\}")


class Step(NamedTuple):
    """A simulated container that was meant to do some work and finish."""

    owner: str  # Such as job/migrate.
    container: str
    image: str
    text: str  # Its command, arguments and variables. Empty if only its Events are left.
    is_gone: bool = False


async def unplayed_commands(obj: ApiObject, facts: Facts) -> list[str]:
    """A line for each container of a pod, or of a workload's pods, whose command was not played."""
    match obj.json:
        case {"kind": "Pod", "apiVersion": "v1"}:
            pods = [obj.typed(Pod)]
        case {"apiVersion": "apps/v1" | "batch/v1", "spec": {"selector": dict(selector)}}:
            wanted = Selector.of(from_dict(LabelSelector, selector))
            pods = [each for each in await facts.all(Pod, obj.namespace) if wanted.matches(each.metadata.labels)]
        case _:
            return []
    reasons = {(spec.name, why_not_played(spec, identity)): None for pod in pods for spec, identity in _started(pod)}
    return [f'The command of the container "{name}" was not played: {why}.' for name, why in reasons if why]


async def probable_maker(dependency: Dependency, pod: Pod, facts: Facts) -> Step | None:
    """The step that names the missing object, or else the one that is named after it."""
    name, namespace = dependency.name, pod.metadata.namespace
    resource, named = dependency.kind.RESOURCE, []

    async def load() -> list[tuple[Pod, Step]]:
        return [(each, step) for each in await facts.all(Pod, namespace) for step in _steps_of(each)]

    found = await facts.memoized((Step, namespace), load)
    steps = [step for _, step in found]
    for its_pod, step in (each for each in found if mentions(each[1].text, name)):
        # A database and its Secret often share a name, so the name alone is not enough.
        if _MAKING.search(f"{step.text} {step.image}") or await makers.may(its_pod, "create", resource, facts):
            named.append(step)
    if named:
        return min(named, key=lambda each: "patch" in each.owner)  # Charts pair a "create" Job with a "patch" one.
    steps += _deleted_steps(await facts.all(Event, namespace))
    alike = (each for each in steps if _is_named_after(each, name))
    return min(alike, key=lambda each: "patch" in each.owner, default=None)


def rule_for(step: Step, dependency: Dependency, pod: Pod) -> list[str]:
    """The lines of a PodBehavior that has the step create the object, with every key that the pod asks for."""
    match = {"namespace": pod.metadata.namespace, "container": step.container, "image": step.image}
    rule = {
        "apiVersion": "mkp.local/v1",
        "kind": "PodBehavior",
        "metadata": {"name": f"create-{dependency.name}.{pod.metadata.namespace}"[:253].rstrip(".-")},
        "spec": {"match": match, "creates": [_made(dependency, pod)]},
    }
    return yaml.safe_dump(rule, sort_keys=False, default_flow_style=False).splitlines()


def stand_in(dependency: Dependency, pod: Pod) -> Json:
    """An object with which the pod would start."""
    made = _made(dependency, pod)
    made["metadata"] |= {"namespace": pod.metadata.namespace, "annotations": {STAND_IN: "true"}}
    if dependency.kind is PersistentVolumeClaim:
        made["spec"] = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1"}}}
    return made


def _made(dependency: Dependency, pod: Pod) -> Json:
    needs = [*volume_dependencies(pod)]
    needs += (
        each for spec in pod.spec.init_containers + pod.spec.containers for each in environment_dependencies(spec)
    )
    keys = sorted({each.key for each in needs if each[:2] == dependency[:2] and each.key})
    made: Json = {"apiVersion": "v1", "kind": dependency.kind.RESOURCE.kind, "metadata": {"name": dependency.name}}
    if keys:
        made["stringData" if dependency.kind is Secret else "data"] = dict.fromkeys(keys, "simulated")
    return made


def _is_named_after(step: Step, name: str) -> bool:
    """A chart may put its release's name first. Many objects are named like a pod, so its container must say more."""
    says_more = step.owner.startswith("job/") or re.search("secret|cert", step.container)
    return bool(says_more and re.search(rf"[/-]{re.escape(name)}-", step.owner))


def _started(pod: Pod) -> Iterator[tuple[Container, str]]:
    ids = {each.name: each.container_id for each in pod.status.init_container_statuses + pod.status.container_statuses}
    return ((each, ids[each.name]) for each in pod.spec.init_containers + pod.spec.containers if ids.get(each.name))


def _steps_of(pod: Pod) -> Iterator[Step]:
    owner = controller_of(pod)
    name = f"job/{owner.name}" if owner and owner.kind == "Job" else f"pod/{pod.metadata.name}"
    for spec, identity in _started(pod):
        if identity.startswith(SIMULATED_SCHEME) and (
            pod.spec.restart_policy != "Always" or spec in pod.spec.init_containers
        ):
            text = " ".join([*spec.command, *spec.args, *(each.value for each in spec.env)])
            yield Step(name, spec.name, spec.image, text)


def _deleted_steps(events: list[Event]) -> Iterator[Step]:
    """Helm deletes a hook that has succeeded, but its Events stay for an hour."""
    names = (each.involved_object.name for each in events if each.involved_object.kind == "Job")
    jobs = {f"{name}-"[:58]: name for name in names}  # By how the names of its pods begin.
    for event in events:
        about = event.involved_object
        container, image = _CONTAINER.search(about.field_path), _IMAGE.search(event.message)
        if event.reason == "Pulled" and container and image and (job := jobs.get(about.name[:-5])):
            yield Step(f"job/{job}", container[1], image[1], "", is_gone=True)
