"""Previews a Watcher's rule without running anything, and reads an Interception's manifests and log."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from minikube_py.api.addons.watchers_v1 import (
    LOCAL,
    RUNBOOK_NAMESPACE,
    EarlierRun,
    Interception,
    InterceptionStatus,
    WatchedCluster,
    Watcher,
)
from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import BadRequest, Conflict, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.times import parse_duration
from minikube_py.api.rules.watchers import PART_KEY, WAITING, ObjectChange, Rule, RuleError, run_state
from minikube_py.api.types.core_v1 import ConfigMap, Pod
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.explain.history import history_required, log_pages


class Occurrence(NamedTuple):
    change: ObjectChange
    revision: int = 0
    time: float = 0.0


@dataclass
class Preview:
    examined: int = 0
    matches: list[Occurrence] = field(default_factory=list)
    dropped: list[Occurrence] = field(default_factory=list)  # Matched, but within the cooldown.
    errors: list[tuple[Occurrence, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What could not be tried.


def try_rule(watcher: Watcher, occurrences: Iterable[Occurrence]) -> Preview:
    """Applies a Watcher's rule and cooldown to changes. Raises `RuleError` if `when` does not compile."""
    rule, cooldown, found = Rule(watcher), parse_duration(watcher.spec.cooldown or "0"), Preview()
    fired: dict[tuple[str, ...], float] = {}
    for each in occurrences:
        found.examined += 1
        try:
            if not rule.matches(each.change):
                continue
        except RuleError as error:
            found.errors.append((each, str(error)))
            continue
        meta = each.change.metadata
        key = (each.change.object.get("kind", ""), meta.get("namespace", ""), meta.get("name", ""))
        if key in fired and each.time < fired[key] + cooldown:
            found.dropped.append(each)
        else:
            fired[key] = each.time
            found.matches.append(each)
    return found


async def preview(client: Client, watcher: Watcher) -> Preview:
    """What the rule would have matched in this cluster's retained history."""
    Rule(watcher)
    discovery, occurrences, notes = await Discovery.load(client), [], []
    clusters = watcher.spec.clusters or [
        LOCAL,
        *(each.metadata.name for each in (await client.list(WatchedCluster)).items),
    ]
    if others := [name for name in clusters if name != LOCAL]:
        notes.append(f"The history of {', '.join(others)} is not here to try.")
    for wanted in watcher.spec.resources if LOCAL in clusters else ():
        if resource := discovery.find_kind(wanted.api_version, wanted.kind):
            occurrences += (found_here := [each async for each in _history(client, resource)])
            if stored := {each.change.object["apiVersion"] for each in found_here} - {wanted.api_version}:
                notes.append(f"The history has {wanted.kind} as it is stored, in {min(stored)}.")
        else:
            notes.append(f"{wanted.kind} is not served in {wanted.api_version}.")
    found = await asyncio.to_thread(try_rule, watcher, sorted(occurrences, key=lambda each: each.revision))
    found.notes = notes
    return found


async def _history(client: Client, resource: Resource) -> AsyncIterator[Occurrence]:
    with history_required():
        async for page in log_pages(client, 500, resource=resource.full_name):
            for each in page["changes"]:
                pair = (each["object"], None) if each["type"] == "DELETED" else (each.get("previous"), each["object"])
                yield Occurrence(ObjectChange.of(*pair), each["revision"], each["time"])


async def manifests_of(client: Client, interception: Interception) -> ObjectChange:
    """The object before and after the intercepted change, also when the manifests are stored in ConfigMaps."""

    async def assembled(manifest: Json | None, parts: tuple[str, ...]) -> Json | None:
        stored = [await client.get(ConfigMap, name, RUNBOOK_NAMESPACE) for name in parts]
        return parse(b"".join(each.binary_data.get(PART_KEY, b"") for each in stored)) if parts else manifest

    spec = interception.spec
    return ObjectChange(
        await assembled(spec.initial_manifest, spec.initial_parts),
        await assembled(spec.final_manifest, spec.final_parts),
    )


async def job_log(client: Client, interception: Interception, *, of_all_runs: bool = False) -> str:
    """The log of the Interception's latest run, or of each under a heading."""
    status = interception.status
    if not (of_all_runs and status.earlier):
        return await _log_of(client, status)
    runs: list[EarlierRun | InterceptionStatus] = [*status.earlier, status]
    first = max(status.reruns + 2 - len(runs), 1)
    logs = [(await _log_of(client, run)).removesuffix("\n") for run in runs]
    return "".join(f"=== Run {first + index}: {run_state(run)} ===\n{logs[index]}\n" for index, run in enumerate(runs))


async def _log_of(client: Client, run: EarlierRun | InterceptionStatus) -> str:
    """The logs of a run's Job, with headings if there are several, or its message if it has no Job."""
    job, message = run.job, run.message
    if job is None:
        return message
    if job.cluster != LOCAL:
        return f'The Job {job.namespace}/{job.name} and its log are in the cluster "{job.cluster}".'
    pods = (await client.list(Pod, job.namespace, label_selector=f"batch.kubernetes.io/job-name={job.name}")).items
    logs = {}
    for pod in sorted(pods, key=lambda each: each.metadata.creation_timestamp or ""):
        for container in pod.spec.init_containers + pod.spec.containers:
            options = {"name": pod.metadata.name, "subresource": "log", "parameters": {"container": container.name}}
            with suppress(BadRequest, NotFound):  # The container has not started, or its pod is gone.
                text = (await client.send(client.request("get", Pod, job.namespace, **options))).body
                logs[f"{pod.metadata.name}/{container.name}"] = text.decode(errors="replace")
    return "".join(f"==> {source} <==\n{text}" if len(logs) > 1 else text for source, text in logs.items())


async def rerun(client: Client, name: str, *, seen: int | None = None) -> None:
    """Gives up a run that cannot start. With the count of reruns that the caller has `seen`, twice runs it once."""
    while True:
        found = await client.get(Interception, name)
        if seen is not None and found.spec.reruns > seen:
            return
        is_under_way = found.status.phase == "InProgress" and not found.status.message.startswith(WAITING)
        if is_under_way or found.status.reruns != found.spec.reruns:
            raise ValueError(f'the Interception "{name}" is still in progress')
        patch = {
            "metadata": {"resourceVersion": found.metadata.resource_version},
            "spec": {"reruns": found.spec.reruns + 1},
        }
        with suppress(Conflict):
            await client.patch(Interception, name, patch)
            return
