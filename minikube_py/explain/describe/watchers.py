"""Describes Watchers and Interceptions."""

from difflib import unified_diff

from minikube_py.api.addons.watchers_v1 import RUNBOOK_NAMESPACE, Interception, Namespaces, RunbookCall, Watcher
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.watchers import run_state, runbook_of
from minikube_py.explain.describe.lines import (
    NONE,
    Lines,
    conditions,
    date,
    grid,
    heading,
    identity,
    listed,
    pairs,
    section,
)
from minikube_py.explain.diff import yaml_lines

_ALL = "<all>"


def watcher(obj: Json) -> Lines:
    typed = from_dict(Watcher, obj)
    spec, status = typed.spec, typed.status
    yield from heading(obj)
    yield from listed("Description", spec.description.splitlines())
    yield "Clusters:", ", ".join(spec.clusters) or _ALL
    apart = (f"in {cluster}: {_namespaces(among)}" for cluster, among in spec.namespaces_by_cluster.items())
    yield from listed("Namespaces", [_namespaces(spec.namespaces or Namespaces()), *apart])
    yield from listed("Resources", (f"{each.kind} ({each.api_version})" for each in spec.resources))
    yield "Actions:", ", ".join(spec.events) or _ALL
    yield from listed("When", spec.when.splitlines() or ["<always>"])
    yield "Only On Transition:", str(spec.only_on_transition).lower()
    yield "Cooldown:", spec.cooldown or NONE
    yield from _call(spec.runbook)
    yield "Changes:", f"{status.intercepted} intercepted | {status.dropped} dropped | {status.errors} errors"
    yield from listed("Last Error", status.last_error.splitlines())
    places = [(each.cluster, each.kind, each.revision) for each in status.places]
    yield from section("Places", grid(["Cluster", "Kind", "Revision"], places))
    gaps = [(each.cluster, each.kind, each.after, each.until, date(each.noticed)) for each in status.missed]
    yield from section("Missed", grid(["Cluster", "Kind", "After", "Until", "Noticed"], gaps))
    yield from conditions(obj.get("status", {}), "type", "status", "reason", "message")


def interception(obj: Json) -> Lines:
    typed = from_dict(Interception, obj)
    spec, status, job = typed.spec, typed.status, typed.status.job
    yield from identity(obj["metadata"])
    yield "Watcher:", spec.watcher
    yield "Change:", f"{spec.action} {spec.object.kind}/{spec.object.name} at revision {spec.object.resource_version}"
    yield "Cluster:", spec.cluster
    yield "Namespace:", spec.namespace or NONE
    yield "Time:", date(spec.time)
    yield from _call(runbook_of(typed))
    yield "Status:", run_state(status)
    yield from listed("Message", status.message.splitlines())
    yield ("Job:", f"{job.namespace}/{job.name} in {job.cluster}") if job else ("Attempts:", status.attempts)
    yield "Reruns:", spec.reruns
    yield "Finished:", date(status.finished)
    earlier = [(run_state(each), each.runbook, date(each.finished), each.message) for each in status.earlier]
    yield from section("Earlier Runs", grid(["Status", "Runbook", "Finished", "Message"], earlier))
    if parts := spec.initial_parts + spec.final_parts:
        yield from listed("Manifests In", (f"configmap/{name} in {RUNBOOK_NAMESPACE}" for name in parts))
    else:
        lines = list(unified_diff(yaml_lines(spec.initial_manifest), yaml_lines(spec.final_manifest), lineterm=""))
        yield from section("Difference", ((line,) for line in lines[2:]), empty=NONE)


def _namespaces(among: Namespaces) -> str:
    return f"all but {', '.join(among.exclude)}" if among.exclude else ", ".join(among.include) or _ALL


def _call(call: RunbookCall | None) -> Lines:
    yield "Runbook:", call.name + " (in the source)" * call.in_source if call else NONE
    yield from listed("Parameters", pairs(call.parameters if call else None))
