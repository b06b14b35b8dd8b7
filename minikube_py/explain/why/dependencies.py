"""Examines the ConfigMaps, Secrets and claims that a pod refers to."""

from collections.abc import Iterator
from posixpath import normpath

from msgspec.structs import replace

from minikube_py.api.encoding.conform import Path
from minikube_py.api.encoding.suggestions import closest, did_you_mean
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.pod_dependencies import (
    Dependency,
    environment_dependencies,
    file_dependencies,
    mounted_volumes,
    volume_dependencies,
)
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.core_v1 import (
    ConfigMap,
    Container,
    PersistentVolumeClaim,
    Pod,
    Secret,
    SecretVolumeSource,
    Volume,
)
from minikube_py.explain.why import makers
from minikube_py.explain.why.absent import absent, is_faulty
from minikube_py.explain.why.facts import ApiObject, Cause, Facts, Results
from minikube_py.explain.why.simulated import STAND_IN, probable_maker, rule_for, stand_in


async def missing(pod: Pod, facts: Facts) -> Results:
    """What the containers that have not started are waiting for."""
    statuses = pod.status.init_container_statuses + pod.status.container_statuses
    started = {each.name for each in statuses if not each.state.waiting}
    waiting = [each for each in pod.spec.init_containers + pod.spec.containers if each.name not in started]
    async for result in _unmet(pod, [] if pod.status.pod_ip else list(volume_dependencies(pod)), waiting, facts):
        yield result


async def missing_at_next_start(pod: Pod, facts: Facts) -> Results:
    """What has gone since the pod started, as in an upgrade, and what it has started without."""
    if is_finished(pod):
        return
    containers = list(pod.spec.init_containers + pod.spec.containers)
    mounted = mounted_volumes(pod)
    spare = (it for each in pod.spec.volumes if each.name not in mounted for it in file_dependencies(each))
    async for result in _unmet(pod, [*volume_dependencies(pod), *spare], containers, facts):
        if isinstance(result, Cause):
            yield result._replace(of_owner=result.of_owner.replace("its pods wait for", "its next pod will wait for"))


async def pull_secrets(pod: Pod, facts: Facts) -> Results:
    """Missing pull secrets. They hold no pod up, and matter only if the registry asks for them."""
    namespace = pod.metadata.namespace
    for name in filter(None, (each.name for each in pod.spec.image_pull_secrets)):
        if await facts.find(Secret.RESOURCE, name, namespace) or not await facts.may_list(Secret.RESOURCE, namespace):
            continue
        if not await makers.operator_of_object(Secret.RESOURCE, name, namespace, facts):
            what = f'with the Secret "{name}", which does not exist, so a private image would fail'
            path = ("spec", "imagePullSecrets", name)
            cause = Cause(f"pulls {what}", "create it", path=path, severity="warning", of_owner=f"its pods pull {what}")
            yield await absent(cause, Secret.RESOURCE, name, namespace, facts)


async def unfit_mounts(pod: Pod, facts: Facts) -> Results:
    """Mounts of what a volume does not hold. A simulated container starts all the same."""
    volumes, namespace = {each.name: each for each in pod.spec.volumes}, pod.metadata.namespace
    for container in pod.spec.init_containers + pod.spec.containers:
        for at, mount in enumerate(container.volume_mounts):
            if (volume := volumes.get(mount.name)) is None:
                continue
            it, path = f'the container "{container.name}"', (*path_of(pod, container), "volumeMounts", at)
            if source := volume.persistent_volume_claim:
                claim = await facts.find(PersistentVolumeClaim.RESOURCE, source.claim_name, namespace)
                if claim and claim.json["spec"].get("volumeMode") == "Block":
                    problem = f'{it} cannot mount the volume "{volume.name}", as its claim has the volumeMode Block'
                    yield Cause(problem, "list it under volumeDevices", path=(*path, "name"))
            elif mount.sub_path and (meant := _meant(mount.sub_path, await _files_in(volume, namespace, facts))):
                problem = f'{it} gets an empty folder, as the volume "{volume.name}" has no "{mount.sub_path}"'
                problem += did_you_mean(meant)
                yield Cause(problem, "name one of its files", path=(*path, "subPath"), severity="warning")


def _meant(sub_path: str, files: list[str]) -> str:
    """The file that it misspells. Charts also mount the files of features that are turned off, which does no harm."""
    is_there = any(f"{each}/".startswith(f"{normpath(sub_path)}/") for each in files)
    return "" if is_there else closest(sub_path, files, 0.8)


async def _files_in(volume: Volume, namespace: str, facts: Facts) -> list[str]:
    """The files of a ConfigMap's or a Secret's volume, if they are known."""
    if (source := volume.config_map or volume.secret) is None:
        return []
    if source.items:
        return [normpath(each.path) for each in source.items]
    kind, name = (Secret, source.secret_name) if isinstance(source, SecretVolumeSource) else (ConfigMap, source.name)
    found = await facts.find(kind.RESOURCE, name, namespace)
    is_known = found and STAND_IN not in found.metadata.get("annotations", ())
    return _keys(found.json) if found and is_known and not is_faulty(kind.RESOURCE, name, namespace, facts) else []


def path_of(pod: Pod, container: Container) -> Path:
    return ("spec", "containers" if container in pod.spec.containers else "initContainers", container.name)


async def _unmet(pod: Pod, volumes: list[Dependency], containers: list[Container], facts: Facts) -> Results:
    namespace = pod.metadata.namespace
    for dependency in dict.fromkeys([*volumes, *(it for each in containers for it in environment_dependencies(each))]):
        found = await facts.find(dependency.kind.RESOURCE, dependency.name, namespace)
        if not dependency.problem(found and found.typed(dependency.kind)):
            continue
        if found and dependency.kind is PersistentVolumeClaim:
            yield found
        elif await facts.may_list(dependency.kind.RESOURCE, namespace):
            yield await _explained(dependency, found, pod, facts)


async def _explained(dependency: Dependency, found: ApiObject | None, pod: Pod, facts: Facts) -> Cause:
    resource, name, namespace = dependency.kind.RESOURCE, dependency.name, pod.metadata.namespace
    cause = _cause(dependency, found, namespace)._replace(path=next(_paths(dependency, pod, found is not None), ()))
    if is_faulty(resource, name, namespace, facts):
        return cause._replace(severity="note")
    if dependency.volume and dependency not in volume_dependencies(pod):
        problem = f'its volume "{dependency.volume}" {cause.problem}, but no container mounts it'
        return cause._replace(problem=problem, of_owner="", severity="warning")
    is_planned = facts.rehearsal is not None and (resource.kind, namespace, name) in facts.rehearsal.out_of_order
    # A chart may ship an empty Secret for a program to fill in.
    is_open = found is None or not _keys(found.json) or STAND_IN in found.metadata.get("annotations", ())
    if is_planned or not is_open:
        return await absent(cause, resource, name, namespace, facts)
    step = None if dependency.kind is PersistentVolumeClaim else await probable_maker(dependency, pod, facts)
    if step:
        doubt = f'the container "{step.container}" of {step.owner} probably makes it, but is simulated'
        again = f", and run {step.owner} again, as a new install of its chart does" if step.is_gone else ""
        if found is None:
            remedy = f"apply the PodBehavior above{again}; or {cause.remedy}"
            cause = cause._replace(remedy=remedy, details=tuple(rule_for(step, dependency, pod)))
    elif maker := await makers.operator_of_object(resource, name, namespace, facts):
        doubt = f"{maker} probably makes it, but does not run here"
    else:
        return await absent(cause, resource, name, namespace, facts)
    return cause._replace(
        problem=f"{cause.problem}: {doubt}",
        of_owner=f'its pods wait for the {resource.kind} "{name}": {doubt}',
        severity="warning",
        stand_in=stand_in(dependency, pod),
    )


def _cause(dependency: Dependency, found: ApiObject | None, namespace: str) -> Cause:
    what = f'{dependency.kind.RESOURCE.kind} "{dependency.name}"'
    otherwise = "" if dependency.kind is PersistentVolumeClaim else ", or mark the reference `optional: true`"
    if found:
        hint = did_you_mean(closest(dependency.key, _keys(found.json)))
        what, remedy = f'key "{dependency.key}" of the {what}, which has no such key{hint}', "add the key"
    else:
        what, remedy = f"{what}, which does not exist", f'create it in the namespace "{namespace}"'
    return Cause(f"needs the {what}", remedy + otherwise, of_owner=f"its pods wait for the {what}")


def _keys(obj: Json) -> list[str]:
    return [*(obj.get("data") or ()), *(obj.get("binaryData") or ())]


def _paths(dependency: Dependency, pod: Pod, is_key: bool) -> Iterator[Path]:
    """The fields that name the dependency's object, or else its key."""
    is_secret = dependency.kind is Secret
    field = "secret" if is_secret else "configMap"
    for volume in (each for each in pod.spec.volumes if each.name == dependency.volume):
        path: Path = ("spec", "volumes", volume.name)
        if dependency.kind is PersistentVolumeClaim:
            yield (*path, "persistentVolumeClaim", "claimName")
            continue
        sources = enumerate(volume.projected.sources or ()) if volume.projected else ()
        for at, projection in sources:
            if (source := projection.secret if is_secret else projection.config_map) and source.name == dependency.name:
                yield (
                    *path,
                    "projected",
                    "sources",
                    at,
                    field,
                    *(("items", dependency.key, "key") if is_key else ("name",)),
                )
        yield (
            *path,
            field,
            *(("items", dependency.key, "key") if is_key else ("secretName" if is_secret else "name",)),
        )
    for container in pod.spec.init_containers + pod.spec.containers:
        for at, each in enumerate(container.env_from):
            if dependency in environment_dependencies(replace(container, env_from=(each,), env=())):
                yield (*path_of(pod, container), "envFrom", at, f"{field}Ref", "name")
        for variable in container.env:
            if dependency in environment_dependencies(replace(container, env_from=(), env=(variable,))):
                reference = ("env", variable.name, "valueFrom", f"{field}KeyRef", "key" if is_key else "name")
                yield (*path_of(pod, container), *reference)
