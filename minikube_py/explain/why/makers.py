"""Guesses whether a program that simulation does not run would make a missing object: an operator, most often."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from minikube_py.api.encoding.codec import encode, from_dict
from minikube_py.api.encoding.suggestions import closest
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import controller_of
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.pod_commands import SIMULATED_SCHEME
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.api.types.apps_v1 import Deployment, StatefulSet
from minikube_py.api.types.authorization_v1 import SubjectAccessReview
from minikube_py.api.types.core_v1 import Pod, Secret, Service
from minikube_py.api.types.networking_v1 import Ingress
from minikube_py.explain.why.absent import is_misspelt, lookalike, mentions
from minikube_py.explain.why.facts import ApiObject, Facts

# The endings of custom kinds that only configure something, and of those that make Secrets and no pods.
_CONFIGURES = re.compile(r"(Monitor|Probe|Rule|Route|Policy|Class|Config|VirtualService|Middleware|ScaledObject)$")
_MAKES_NO_PODS = re.compile(r"(Certificate|Issuer|Secret|Store|Bundle)$")
_SLIP = 0.92  # How alike two names are that differ by about a letter.
_SERVING_CERTIFICATE = "service.beta.openshift.io/serving-cert-secret-name"


async def operator_of_object(resource: Resource, name: str, namespace: str, facts: Facts) -> str:
    """Who probably makes this Secret, ConfigMap, claim or Service, as in "the operator of Certificate/web"; or ""."""
    custom = [each for each in await _custom_objects(namespace, facts) if not _is_passive(each)]
    for each in custom:
        if _names(each, name):
            return _operator_of(each)
    if resource == Secret.RESOURCE and (asker := await _asks_for_certificate(name, namespace, facts)):
        return f"the controller that {asker} asks for a certificate"
    able = [pod for pod in await _programs(namespace, facts) if await may(pod, "create", resource, facts)]
    if named := next((pod for pod in able if mentions(_settings_of(pod), name)), None):
        return _program_of(named)
    if is_misspelt(name, await lookalike(resource, name, namespace, facts)):
        return ""
    if any(_has_slip_of(name, _settings_of(pod)) for pod in able if pod.spec.restart_policy != "Always"):
        return ""  # A Job makes the object that it is told to, and this name is a slip of that one.
    for each in custom:
        if not _MAKES_NO_PODS.search(each["kind"]) and _is_named_after(name, each):
            return _operator_of(each)
    return _program_of(able[0]) if able else ""


async def operator_of_pods(selector: Mapping[str, str], namespace: str, facts: Facts) -> str:
    """Who probably makes pods with these labels, or ""."""
    labels = " ".join(f"{key}={value}" for key, value in selector.items()).lower()
    for each in await _custom_objects(namespace, facts):
        if _is_passive(each) or _MAKES_NO_PODS.search(each["kind"]):
            continue
        is_in_spec = set(selector.values()) <= set(_texts(each.get("spec")))
        if is_in_spec or each["kind"].lower() in labels or _is_named_after(labels, each):
            return _operator_of(each)
    for pod in await _programs(namespace, facts):
        for kind in (Pod, Deployment, StatefulSet):
            if await may(pod, "create", kind.RESOURCE, facts):
                return _program_of(pod)
    return ""


async def is_cleaned_up(job: ApiObject, facts: Facts) -> bool:
    """Whether another program probably deletes the Job, since it names it and may do so."""
    for pod in await _programs(job.namespace, facts):
        is_other = _program_of(pod) != f"the program of Job/{job.name}"
        if is_other and mentions(_settings_of(pod), job.name) and await may(pod, "delete", job.resource, facts):
            return True
    return False


async def may(pod: Pod, verb: str, resource: Resource, facts: Facts) -> bool:
    """Whether the pod's ServiceAccount may do that in its namespace. False if the user may not ask."""
    namespace, account = pod.metadata.namespace, pod.spec.service_account_name

    async def review() -> bool:
        attributes = {"namespace": namespace, "verb": verb, "group": resource.group, "resource": resource.plural}
        spec = {"user": f"system:serviceaccount:{namespace}:{account}", "resourceAttributes": attributes}
        with suppress(ApiError):
            return (await facts.client.create(from_dict(SubjectAccessReview, {"spec": spec}))).status.allowed
        return False

    return await facts.memoized((may, namespace, account, verb, resource), review)


async def _custom_objects(namespace: str, facts: Facts) -> list[Json]:
    """The custom objects in a namespace or outside any. Only a rehearsal is sure that their operators do not run."""

    async def load() -> list[Json]:
        if facts.rehearsal is None:
            return []
        defined = {each.name for each in (await facts.objects(CustomResourceDefinition.RESOURCE)).values()}
        resources = [each for each in facts.discovery.preferred("list") if each.full_name in defined]
        served = [each.json for resource in resources for each in (await facts.objects(resource)).values()]
        return [*facts.rehearsal.unserved, *served]

    everywhere = await facts.memoized(_custom_objects, load)
    return [each for each in everywhere if each["metadata"].get("namespace", "") in ("", namespace)]


async def _programs(namespace: str, facts: Facts) -> list[Pod]:
    """One pod for each owner whose program would have run by now, were it not simulated."""

    async def load() -> list[Pod]:
        earlier = facts.rehearsal.earlier if facts.rehearsal else ()
        started = {
            _program_of(pod): pod
            for pod in await facts.all(Pod, namespace)
            if pod.metadata.uid not in earlier
            for each in pod.status.init_container_statuses + pod.status.container_statuses
            if each.container_id.startswith(SIMULATED_SCHEME)
        }
        return list(started.values()) if facts.rehearsal else []

    return await facts.memoized((_programs, namespace), load)


async def _asks_for_certificate(secret: str, namespace: str, facts: Facts) -> str:
    for each in (await facts.objects(Service.RESOURCE, namespace)).values():
        if each.metadata.get("annotations", {}).get(_SERVING_CERTIFICATE) == secret:
            return f"Service/{each.name}"
    for ingress in await facts.all(Ingress, namespace):
        asks = any("cert-manager.io/" in key or key.endswith("/tls-acme") for key in ingress.metadata.annotations)
        if asks and any(each.secret_name == secret for each in ingress.spec.tls):
            return f"Ingress/{ingress.metadata.name}"
    return ""


def _is_passive(custom: Json) -> bool:
    return _CONFIGURES.search(custom["kind"]) is not None


def _names(custom: Json, name: str) -> bool:
    """Whether the object has that name in its spec or, as a SealedSecret has, for its own."""
    spec = custom.get("spec")
    return name in _texts(spec) or ("Secret" in custom["kind"] and custom["metadata"].get("name") == name)


def _is_named_after(text: str, custom: Json) -> bool:
    own = re.escape(str(custom["metadata"].get("name")))
    return re.search(rf"(?<![a-z0-9]){own}(?![a-z0-9])", text) is not None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(each)


def _settings_of(pod: Pod) -> str:
    containers = pod.spec.init_containers + pod.spec.containers
    return encode([[each.command, each.args, [it.value for it in each.env]] for each in containers]).decode()


def _has_slip_of(name: str, text: str) -> bool:
    near = closest(name, re.findall(r"[\w.-]+", text), _SLIP)
    return is_misspelt(name, near) and name.count("-") == near.count("-")


def _operator_of(custom: Json) -> str:
    return f"the operator of {custom['kind']}/{custom['metadata'].get('name', '')}"


def _program_of(pod: Pod) -> str:
    if (owner := controller_of(pod)) is None:
        return f"the program of Pod/{pod.metadata.name}"
    if suffix := owner.kind == "ReplicaSet" and pod.metadata.labels.get("pod-template-hash"):
        return f"the program of Deployment/{owner.name.removesuffix(f'-{suffix}')}"
    return f"the program of {owner.kind}/{owner.name}"
