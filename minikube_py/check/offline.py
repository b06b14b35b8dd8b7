"""Keeps a check from running a program or calling a server, and words the warnings for what is therefore skipped.

The cluster itself allows no process, calls no webhook and runs no Watcher. Here, what would then wait is simulated.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from minikube_py.actions.manifests.documents import Manifest, Mistake
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.codec import to_dict
from minikube_py.api.encoding.conform import Path
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.nodes import AGENT_NAME, SIMULATED, simulated_node
from minikube_py.api.rules.pod_commands import PROCESS_SCHEME, SIMULATED_SCHEME
from minikube_py.api.rules.pods import PROCESS_CLASS
from minikube_py.check.findings import about

WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

_TEMPLATES: tuple[Path, ...] = ((), ("spec", "template"), ("spec", "jobTemplate", "spec", "template"))
_NO_PROGRAM = "a check runs no program, so {} simulated"


def simulated(manifest: Manifest) -> Manifest:
    """The manifest without what asks for a real program or a real node."""
    body = manifest.body
    for path, _ in _programs(manifest):
        body = _without(body, path)
    if (manifest.api_version, manifest.kind) == ("v1", "Node"):
        body = _as_simulated_node(body)
    if (manifest.api_version, manifest.kind) == ("v1", "Pod") and isinstance(status := body.get("status"), dict):
        body = body | {"status": _with_simulated_ids(status)}
    return manifest if body is manifest.body else replace(manifest, body=body)


def skipped_in(manifest: Manifest) -> Iterator[Mistake]:
    """The parts of a manifest that a check leaves out."""
    for path, what in _programs(manifest):
        yield about(manifest, path, _NO_PROGRAM.format(what))
    match manifest.body:
        case {"kind": kind, "webhooks": [_, *_]} if kind in WEBHOOK_KINDS:
            yield skipped_webhooks(manifest)
        case {"kind": "CustomResourceDefinition", "spec": {"conversion": {"strategy": "Webhook"}}}:
            problem = "a check calls no webhook, so its conversion is skipped, and objects keep their fields"
            yield about(manifest, ("spec", "conversion"), problem)
        case {"apiVersion": "mkp.local/v1", "kind": "Watcher" | "WatchedCluster"}:
            yield about(manifest, (), "a check calls no server and runs no program, so this is only validated")


def skipped_webhooks(configuration: Manifest) -> Mistake:
    problem = "a check calls no webhook, so it cannot know what these would refuse or change; they are skipped"
    return about(configuration, ("webhooks",), problem)


def would_be_called(configuration: Json, targets: Iterable[Target]) -> bool:
    """Whether the rules of a stored webhook configuration name one of these objects' resources, or their pods."""
    written = {(each.resource.group, each.resource.plural) for each in targets}
    written |= {("", "pods") for group, _ in written if group in ("apps", "batch")}
    return any(
        {group, "*"} & {*rule.get("apiGroups", ())} and {plural, "*", "*/*"} & {*rule.get("resources", ())}
        for webhook in configuration.get("webhooks") or ()
        for rule in webhook.get("rules", ())
        for group, plural in written
    )


def _programs(manifest: Manifest) -> Iterator[tuple[Path, str]]:
    for template in _TEMPLATES:
        if _at(manifest.body, path := (*template, "spec", "runtimeClassName")) == PROCESS_CLASS:
            yield path, "its processes are"
    if manifest.kind == "PodBehavior" and _at(manifest.body, ("spec", "run")) is not None:
        yield ("spec", "run"), "the containers that it matches are"


def _as_simulated_node(body: Json) -> Json:
    """A node of the check's own agent. One that was written by hand gets the usual labels and size, if it has none."""
    usual, metadata = to_dict(simulated_node(str(body["metadata"].get("name")))), body["metadata"]
    annotations, labels, status = metadata.get("annotations", {}), metadata.get("labels", {}), body.get("status", {})
    if not all(isinstance(each, dict) for each in (annotations, labels, status)):
        return body
    metadata = metadata | {"annotations": _without(annotations, (AGENT_NAME,)) | {SIMULATED: "true"}}
    if "uid" not in metadata:
        metadata["labels"] = usual["metadata"]["labels"] | labels
        given = status.get("allocatable") or status.get("capacity")
        size = usual["status"]["capacity"] | (given if isinstance(given, dict) else {})
        status = {"capacity": size} | status | {"allocatable": size}
    return body | {"metadata": metadata, "status": status}


def _with_simulated_ids(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_simulated_ids(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_simulated_ids, value))
    is_process = isinstance(value, str) and value.startswith(PROCESS_SCHEME)
    return value.replace(PROCESS_SCHEME, SIMULATED_SCHEME, 1) if is_process else value


def _at(value: Any, path: Path) -> Any:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _without(value: Json, path: Path) -> Json:
    first, rest = str(path[0]), path[1:]
    return value | {first: _without(value[first], rest)} if rest else {k: v for k, v in value.items() if k != first}
