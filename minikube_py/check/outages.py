"""Finds the Services that an upgrade leaves without a ready endpoint for a while."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager

from minikube_py.actions.follow import follow
from minikube_py.actions.manifests.documents import Manifest
from minikube_py.actions.targets import Target
from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.types.core_v1 import Service
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.check.diagnosis import Diagnosis
from minikube_py.check.findings import Finding, about, error, warning
from minikube_py.check.trial import Trial
from minikube_py.explain.why.services import pod_labels
from minikube_py.runtime.tasks import beside

# A simulated container is ready at once, which would hide a gap. The name sorts first, so the user's rules win.
_SLOW_START = {"metadata": {"name": "0"}, "spec": {"readyAfter": "1s"}}
_SERVICE_NAME = "kubernetes.io/service-name"


@asynccontextmanager
async def watching_endpoints(trial: Trial) -> AsyncIterator[set[Target]]:
    """Yields a set that collects each Service which loses all its ready endpoints, and later has one again."""
    client, clock = trial.cluster.client, trial.cluster.clock
    interrupted: set[Target] = set()

    async def watch() -> None:
        serving: dict[Target, set[str]] = defaultdict(set)  # The slices of each Service that have a ready endpoint.
        empty_since: dict[Target, float] = {}
        async with aclosing(follow(client, Target(EndpointSlice.RESOURCE))) as batches:
            async for changes in batches:
                for kind, obj in changes:
                    meta = obj["metadata"]
                    service = Target(Service.RESOURCE, meta["namespace"], meta.get("labels", {}).get(_SERVICE_NAME, ""))
                    endpoints = () if kind == "DELETED" else obj.get("endpoints") or ()
                    if any(each["conditions"].get("ready") is not False for each in endpoints):
                        serving[service].add(meta["name"])
                        if empty_since.pop(service, clock.now()) < clock.now():
                            interrupted.add(service)
                    elif meta["name"] in serving[service]:
                        serving[service].remove(meta["name"])
                        if not serving[service]:
                            empty_since[service] = clock.now()

    await client.create(from_dict(PodBehavior, _SLOW_START))
    async with beside(watch()):
        await trial.settle(after=1)
        yield interrupted


async def outages(trial: Trial, services: set[Target], diagnoses: Mapping[Target, Diagnosis]) -> list[Finding]:
    """A finding for each cause of those outages, unless the workload behind it has an error of its own."""
    findings: dict[tuple[str, str, int], Finding] = {}
    facts = trial.facts()
    for target in sorted(services, key=lambda each: (each.namespace, each.name)):
        found = await facts.find(target.resource, target.name, target.namespace)
        selector = found.typed(Service).spec.selector if found else None
        behind = [
            each
            for key, each in diagnoses.items()
            if selector
            and key.namespace == target.namespace
            and selector.items() <= pod_labels(each.manifest.body).items()
        ]
        if not any(cause.severity == "error" for each in behind for cause in each.causes):
            service = diagnoses[target].manifest if target in diagnoses else None
            for finding in _outage(target.name, service, behind[0].manifest if behind else None):
                findings.setdefault((finding.object, finding.file, finding.line), finding)
    return list(findings.values())


def _outage(name: str, service: Manifest | None, workload: Manifest | None) -> Iterator[Finding]:
    problem = f'the upgrade leaves the Service "{name}" with no ready endpoint for a while'
    match workload and workload.body:
        case {"kind": "Deployment", "spec": {"strategy": {"type": "Recreate"}}}:
            field, why = "type", "its strategy Recreate stops every pod before it starts a new one"
        case {"kind": "Deployment", "spec": {"strategy": {"rollingUpdate": {"maxUnavailable": most}}}} if most:
            field, why = "rollingUpdate", f"its maxUnavailable of {most} lets every pod go at once"
        case {"kind": "StatefulSet" | "DaemonSet" | "Pod"} if workload:
            # It has no way to start a second pod first.
            yield warning(about(workload, ("spec", "replicas"), f"{problem}, as its only pod is replaced"))
            return
        case _:
            if service:
                yield error(
                    about(service, ("spec", "selector"), f"{problem}: it selects the new pods before they are ready")
                )
            elif workload:
                yield error(about(workload, ("spec", "template"), problem))
            return
    assert workload is not None
    yield error(about(workload, ("spec", "strategy", field, "maxUnavailable"), f"{problem}: {why}"))
