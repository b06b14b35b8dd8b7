"""Examines Services, and what refers to them: Ingresses, webhook configurations and APIServices."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from minikube_py.actions.rollout import condition
from minikube_py.api.encoding.codec import encode
from minikube_py.api.encoding.conform import Path
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import ContainerPort, Pod, ReplicationController, Secret, Service, ServicePort
from minikube_py.explain.why import makers
from minikube_py.explain.why.absent import absent, is_faulty, is_misspelt, mentions
from minikube_py.explain.why.facts import ApiObject, Cause, Examiner, Facts, Results, Severity

_WORKLOADS = (Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob)
_SELECTOR = ("spec", "selector")


async def pods_selected(wanted: Mapping[str, str], namespace: str, facts: Facts) -> list[Pod]:
    """The unfinished pods that have all these labels."""

    async def index() -> dict[tuple[str, str], list[Pod]]:
        by_label = defaultdict(list)
        for pod in await facts.all(Pod, namespace):
            for label in () if is_finished(pod) else pod.metadata.labels.items():
                by_label[label].append(pod)
        return by_label

    by_label = await facts.memoized((pods_selected, namespace), index)
    fewest = min((by_label.get(label, []) for label in wanted.items()), key=len)
    return [pod for pod in fewest if wanted.items() <= pod.metadata.labels.items()]


async def without_pods(
    cause: Cause, selector: Selector, wanted: Mapping[str, str], obj: ApiObject, facts: Facts
) -> Cause:
    """The cause for a selector that matches no pod, made milder if something else explains that."""
    for workload in await _workloads(obj.namespace, facts):
        if selector.matches(pod_labels(workload)):
            detail = f"it selects the pods of {workload['kind']}/{workload['metadata'].get('name')}, which has none"
            return cause._replace(details=(detail,), severity="note")
    if (rehearsal := facts.rehearsal) is None or not wanted:
        return cause
    texts = [*rehearsal.unreadable, *(encode(each).decode() for each in rehearsal.refused_workloads(obj.namespace))]
    if any(all(mentions(text, value) for value in wanted.values()) for text in texts):
        return cause._replace(severity="note")
    if stray := await _selected_elsewhere(selector, obj.namespace, facts):
        where = stray.metadata["namespace"]
        if {where, obj.namespace} & rehearsal.misspelt_namespaces:
            return cause._replace(severity="note")
        detail = f'{stray.resource.kind}/{stray.name} has those labels, but is in the namespace "{where}"'
        cause = cause._replace(details=(detail,))
    if doubt := await _doubt(wanted, obj, facts):
        return cause._replace(problem=f"{cause.problem}: {doubt}", details=(), severity="warning")
    return cause


async def _selected_elsewhere(selector: Selector, namespace: str, facts: Facts) -> ApiObject | None:
    found = [each for kind in _WORKLOADS for each in (await facts.objects(kind.RESOURCE)).values()]
    others = (each for each in found if each.namespace != namespace and not each.metadata.get("ownerReferences"))
    return next((each for each in others if selector.matches(pod_labels(each.json))), None)


async def _doubt(wanted: Mapping[str, str], obj: ApiObject, facts: Facts) -> str:
    """Why a real cluster might have pods with these labels."""
    namespace = obj.namespace
    for pod in await facts.all(Pod, namespace):
        labels = pod.metadata.labels
        others = {key: value for key, value in wanted.items() if labels.get(key) != value}
        if len(others) == 1 and all(is_misspelt(value, labels.get(key, "")) for key, value in others.items()):
            return ""
        is_lacking = len(others) < len(wanted) and not others.keys() & labels.keys()
        if is_lacking and await makers.may(pod, "patch", Pod.RESOURCE, facts):
            return f"its pods probably give themselves the label {Selector.of(others)}, but are simulated"
    namesakes = (each for each in await _workloads(namespace, facts) if each["metadata"].get("name") == obj.name)
    if any(wanted.keys() <= pod_labels(each).keys() for each in namesakes):
        return ""  # It is meant for that workload, whatever else may make pods.
    if maker := await makers.operator_of_pods(wanted, namespace, facts):
        return f"{maker} probably makes them, but does not run here"
    if namespace == "kube-system" and facts.rehearsal and not facts.rehearsal.knows_nodes:
        return "a real cluster has pods of its own there, which are not simulated"
    return ""


async def _workloads(namespace: str, facts: Facts) -> list[Json]:
    """What has a pod template, or is a pod that is yet to come. An earlier revision's ReplicaSet is left out."""
    found = [each for kind in _WORKLOADS for each in (await facts.objects(kind.RESOURCE, namespace)).values()]
    coming = facts.rehearsal.skipped if facts.rehearsal else []
    coming = [each for each in coming if each["metadata"].get("namespace") == namespace]
    return [each.json for each in found if not each.metadata.get("ownerReferences")] + coming


def pod_labels(workload: Json) -> Mapping[str, str]:
    match workload:
        case (
            {"spec": {"template": {"metadata": {"labels": dict(labels)}}}}
            | {"spec": {"jobTemplate": {"spec": {"template": {"metadata": {"labels": dict(labels)}}}}}}
            | {"kind": "Pod", "metadata": {"labels": dict(labels)}}
        ):
            return labels
    return {}


async def _service(obj: ApiObject, facts: Facts) -> Results:
    service = obj.typed(Service)
    if not (wanted := service.spec.selector) or service.spec.type == "ExternalName":
        return
    if not await facts.may_list(Pod.RESOURCE, obj.namespace):
        return
    if not (backends := await pods_selected(wanted, obj.namespace, facts)):
        yield await without_pods(await _selects_nothing(wanted, obj, facts), Selector.of(wanted), wanted, obj, facts)
        return
    for cause in _target_ports(service, backends):
        yield cause
    for pod in backends:
        yield (await facts.objects(Pod.RESOURCE, obj.namespace))[pod.metadata.uid]


async def _selects_nothing(wanted: dict[str, str], obj: ApiObject, facts: Facts) -> Cause:
    problem = f'its selector {Selector.of(wanted)} matches no pod in the namespace "{obj.namespace}"'
    cause = Cause(problem, "change the selector, or run pods with those labels", path=_SELECTOR)
    pods = [pod for pod in await facts.all(Pod, obj.namespace) if not is_finished(pod)]
    nearest = max(pods, key=lambda pod: _nearness(wanted, obj.name, pod), default=None)
    labels = nearest.metadata.labels if nearest else {}
    cause = cause._replace(path=(*_SELECTOR, next(key for key in wanted if labels.get(key) != wanted[key])))
    if nearest and _similarity(wanted, labels):
        related = {key: value for key, value in labels.items() if key in wanted or value in wanted.values()}
        return cause._replace(details=(f"pod/{nearest.metadata.name} has {Selector.of(related)}",))
    return cause


def _nearness(wanted: dict[str, str], service: str, pod: Pod) -> tuple[int, int, bool]:
    labels = pod.metadata.labels
    slips = sum(is_misspelt(value, labels.get(key, "")) for key, value in wanted.items())
    return _similarity(wanted, labels) + slips, slips, pod.metadata.name.startswith(f"{service}-")


def _similarity(wanted: dict[str, str], labels: dict[str, str]) -> int:
    return len(wanted.keys() & labels.keys()) + len(set(wanted.values()) & set(labels.values()))


def _target_ports(service: Service, backends: list[Pod]) -> Iterator[Cause]:
    containers = [each for pod in backends for each in pod.spec.containers + pod.spec.init_containers]
    declared = {port for each in containers for port in each.ports}
    numbers = {each.container_port for each in declared}
    unmatched = [port for port in service.spec.ports if not any(_reaches(port, each) for each in declared)]
    unreached = [each for each in declared if not any(_reaches(port, each) for port in service.spec.ports)]
    for port in unmatched:
        path, target = ("spec", "ports", service.spec.ports.index(port), "targetPort"), port.target_port
        if other := next((each for each in unreached if target in (each.name, each.container_port)), None):
            problem = f"its target port {target} is {other.protocol} in its pods, and {port.protocol} here"
            is_dead = isinstance(target, str) and len(unmatched) == len(service.spec.ports)
            severity: Severity = "error" if is_dead else "warning"
            yield Cause(problem, "give both the same protocol", path=(*path[:-1], "protocol"), severity=severity)
        elif isinstance(target, str):
            is_slip = any(is_misspelt(target, it.name) or (it.name and it.name == port.name) for it in unreached)
            # Charts list the ports of features that are turned off, and the Service's other ports still work.
            is_spare = len(unmatched) < len(service.spec.ports) and not is_slip
            problem, remedy = f'its target port "{target}" is in none of its pods', "give a container's port that name"
            problem += f" as {port.protocol}" if any(each.name == target for each in declared) else ""
            yield Cause(problem, remedy, path=path, severity="warning" if is_spare else "error")
        elif numbers and len(unmatched) == 1 and not any(str(target).encode() in encode(each) for each in containers):
            # A program may listen on a port that it does not declare.
            listed = ", ".join(map(str, sorted(numbers)))
            problem = f"its target port {target} is probably wrong: its pods declare only {listed}"
            yield Cause(problem, "correct targetPort, or declare that port", path=path, severity="warning")


def _reaches(port: ServicePort, declared: ContainerPort) -> bool:
    return port.target_port in (declared.name, declared.container_port) and port.protocol == declared.protocol


async def governing_service(stateful_set: ApiObject, facts: Facts) -> Cause | None:
    """A `serviceName` that misses the headless Service of the set's pods. A set may well have no such Service."""
    name, namespace = stateful_set.json["spec"].get("serviceName"), stateful_set.namespace
    if not name or await facts.find(Service.RESOURCE, name, namespace):
        return None
    labels = pod_labels(stateful_set.json).items()
    for each in await facts.all(Service, namespace):
        if each.spec.cluster_ip == "None" and each.spec.selector and each.spec.selector.items() <= labels:
            problem = f'its pods get no DNS names, as its serviceName "{name}" is not "{each.metadata.name}"'
            return Cause(problem, "name its headless Service", path=("spec", "serviceName"), severity="warning")
    return None


async def _backend(
    verb: str, name: str, namespace: str, port: object, paths: tuple[Path, Path], facts: Facts
) -> Results:
    """Examines a reference to a Service's port, by name or number. `paths` are of the name and of the port."""
    if (found := await facts.find(Service.RESOURCE, name, namespace)) is None:
        if not await facts.may_list(Service.RESOURCE, namespace):
            return
        cause = Cause(f'{verb} the Service "{name}", which does not exist', "create it, or correct the name")
        if maker := await makers.operator_of_object(Service.RESOURCE, name, namespace, facts):
            problem = f"{cause.problem}: {maker} probably makes it, but does not run here"
            yield cause._replace(problem=problem, path=paths[0], severity="warning")
        else:
            cause, is_in_ingress = cause._replace(path=paths[0]), verb == "routes to"
            yield await absent(cause, Service.RESOURCE, name, namespace, facts, names_namespace=not is_in_ingress)
        return
    spec = found.typed(Service).spec
    is_known = spec.type != "ExternalName" and not is_faulty(Service.RESOURCE, name, namespace, facts)
    if is_known and not any(port in (each.name, each.port) for each in spec.ports):
        ports = ", ".join(f"{each.port} ({each.name})" if each.name else str(each.port) for each in spec.ports)
        problem = f'{verb} the port {port} of the Service "{name}", which has {f"only {ports}" if ports else "none"}'
        yield Cause(problem, "name one of the Service's ports", path=paths[1])
    yield found


async def _ingress(obj: ApiObject, facts: Facts) -> Results:
    spec = obj.json.get("spec", {})
    backends: dict[Path, Json] = {("spec", "defaultBackend", "service"): spec.get("defaultBackend", {})}
    for at, rule in enumerate(spec.get("rules", ())):
        for inner, route in enumerate(rule.get("http", {}).get("paths", ())):
            backends["spec", "rules", at, "http", "paths", inner, "backend", "service"] = route["backend"]
    for path, backend in backends.items():
        service = backend.get("service", {})
        for key, port in service.get("port", {}).items():
            if port != "use-annotation":  # AWS's load balancer controller then takes the name for an action's.
                paths = (*path, "name"), (*path, "port", key)
                async for result in _backend("routes to", service["name"], obj.namespace, port, paths, facts):
                    yield result
    for at, tls in enumerate(spec.get("tls", ())):
        name = tls.get("secretName")
        if not name or await facts.find(Secret.RESOURCE, name, obj.namespace):
            continue
        is_made = await makers.operator_of_object(Secret.RESOURCE, name, obj.namespace, facts)
        if not is_made and await facts.may_list(Secret.RESOURCE, obj.namespace):
            problem = f'takes its certificate from the Secret "{name}", which does not exist'
            cause = Cause(problem, "create it", path=("spec", "tls", at, "secretName"), severity="warning")
            yield await absent(cause, Secret.RESOURCE, name, obj.namespace, facts)


async def _webhooks(obj: ApiObject, facts: Facts) -> Results:
    for at, webhook in enumerate(obj.json.get("webhooks") or ()):
        if service := webhook["clientConfig"].get("service"):
            path = ("webhooks", at, "clientConfig", "service")
            paths = (*path, "name"), (*path, "port")
            async for result in _backend("calls", service["name"], service["namespace"], service["port"], paths, facts):
                is_ignored = (
                    isinstance(result, Cause) and result.severity == "error" and webhook["failurePolicy"] != "Fail"
                )
                yield result._replace(severity="warning") if isinstance(result, Cause) and is_ignored else result


async def _api_service(obj: ApiObject, facts: Facts) -> Results:
    available = condition(obj.json.get("status", {}), "Available")
    if available.get("status") != "False" or not (service := obj.json["spec"].get("service")):
        return
    paths = ("spec", "service", "name"), ("spec", "service", "port")
    async for result in _backend("is served by", service["name"], service["namespace"], service["port"], paths, facts):
        yield result
    if available.get("reason") == "FailedDiscoveryCheck":
        problem = f"is not Available: {available.get('message')}"
        yield Cause(problem, "see why its server does not answer", path=paths[0], severity="warning")


EXAMINERS: dict[str, Examiner] = {
    "services": _service,
    "ingresses.networking.k8s.io": _ingress,
    "mutatingwebhookconfigurations.admissionregistration.k8s.io": _webhooks,
    "validatingwebhookconfigurations.admissionregistration.k8s.io": _webhooks,
    "apiservices.apiregistration.k8s.io": _api_service,
}
