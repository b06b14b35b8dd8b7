"""The steps of a check: the baseline, the earlier release, the install or upgrade, the CronJobs, and the drains."""

import time
from collections.abc import Iterable
from contextlib import nullcontext

from msgspec.structs import replace

from minikube_py.actions.manifests.documents import BadManifests, Manifest
from minikube_py.actions.rollout import progress
from minikube_py.actions.targets import Target
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.objects import controller_reference
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import Pod
from minikube_py.check import offline
from minikube_py.check.baseline import Baseline
from minikube_py.check.draining import drain_each_node
from minikube_py.check.findings import Finding, Report, about, error, warning
from minikube_py.check.installing import Installation
from minikube_py.check.outages import outages, watching_endpoints
from minikube_py.check.reading import Release
from minikube_py.check.trial import Installed, Trial, new_trial
from minikube_py.explain.why.facts import WORKLOAD_KINDS, Rehearsal
from minikube_py.explain.why.makers import is_cleaned_up

_DEFAULT_NODES = 3
_MOST_PODS = 50_000


async def check(
    release: Release,
    *,
    baseline: Baseline | None = None,
    earlier: Release | None = None,
    namespace: str | None = None,
    nodes: int | None = None,
    drain: bool = False,
) -> Report:
    """Raises `BadManifests` if they ask for too many pods, or if a snapshot in the baseline cannot be loaded."""
    baseline = baseline or Baseline()
    for given in filter(None, (baseline.release, earlier, release)):
        _refuse_too_many_pods(given)
    has_nodes = "Node" in baseline.kinds
    rehearsal = Rehearsal(has_nodes, has_nodes or nodes is not None, "StorageClass" in baseline.kinds)
    count = nodes if nodes is not None else 0 if has_nodes else _DEFAULT_NODES
    async with new_trial(count, rehearsal, max(int(time.time()), baseline.saved_at)) as trial:
        await baseline.load(trial)
        notices = (await _set_up(trial, baseline.release, namespace, insist=False))[1] if baseline.kinds else []
        rehearsal.earlier = {each.metadata.uid for each in await trial.facts().all(Pod)}
        former = None
        if earlier:
            former, refusals = await _set_up(trial, earlier, namespace)
            notices += refusals
            await _expire_jobs(trial)
        installation = Installation(trial, release, namespace)
        findings = await _install(trial, installation, former, drain=drain)
    findings += (warning(each) for manifest in release.manifests for each in offline.skipped_in(manifest))
    replaced = {(each.kind, each.name) for each in release.manifests}
    for each in baseline.webhooks:
        if (each.kind, each.name) not in replaced and offline.would_be_called(each.body, installation.installed):
            findings.append(warning(offline.skipped_webhooks(each)))
    return Report(_in_order(findings), release.manifests, notices)


def _refuse_too_many_pods(release: Release) -> None:
    sizes: list[tuple[int, Manifest, str]] = []
    for manifest in (each for each in release.manifests if each.kind in WORKLOAD_KINDS):
        match manifest.body.get("spec"):
            case {"replicas": int(count)}:
                sizes.append((count, manifest, "replicas"))
            case {"parallelism": int(most), "completions": int(count)} if count < most:
                sizes.append((count, manifest, "completions"))
            case {"parallelism": int(count)}:
                sizes.append((count, manifest, "parallelism"))
    if (total := sum(count for count, _, _ in sizes)) > _MOST_PODS:
        _, largest, field = max(sizes, key=lambda each: each[0])
        problem = f"the manifests ask for {total:,} pods, and a check simulates at most {_MOST_PODS:,}"
        raise BadManifests([about(largest, ("spec", field), problem)])


async def _set_up(
    trial: Trial, release: Release, namespace: str | None, *, insist: bool = True
) -> tuple[Installation, list[str]]:
    """Installs what is there before. Its troubles are no findings, but the user is told what was refused."""
    installation = Installation(trial, release, namespace, insist=insist)
    await installation.prepare()
    await installation.install("install")
    await trial.wait_for(installation.installed)
    refused = {f"{kind}/{name}" for kind, _, name in trial.rehearsal.faulty}
    notices = [
        f"{each.file}:{each.line}: {each.object}: {each.message}"
        for each in installation.findings
        if each.severity == "error" and each.object in refused
    ]
    trial.rehearsal.faulty.clear()
    trial.rehearsal.misspelt_namespaces.clear()
    trial.rehearsal.out_of_order.clear()
    return installation, notices


async def _install(
    trial: Trial, installation: Installation, former: Installation | None, *, drain: bool
) -> list[Finding]:
    trial.doubts.clear()
    await installation.prepare()
    async with watching_endpoints(trial) if former else nullcontext(set[Target]()) as interrupted:
        await installation.install("upgrade" if former else "install", former)
        refusals = await _run_cron_jobs_once(trial, installation.installed)
        diagnoses = await trial.wait_for(installation.installed)
    findings = [*installation.findings, *refusals, *await installation.behind_refusals()]
    findings += await outages(trial, interrupted, diagnoses)
    for target, diagnosis in diagnoses.items():
        is_rollout = former and target in former.installed and target.resource.group == "apps"
        findings += diagnosis.findings("its rollout is stuck: " if is_rollout and diagnosis.is_unfinished else "")
    if drain:
        findings += await drain_each_node(trial, diagnoses)
    return [*findings, *trial.doubts.values()]


async def _run_cron_jobs_once(trial: Trial, installed: Installed) -> list[Finding]:
    """Creates a Job from each CronJob that is not suspended, as `kubectl create job --from` does."""
    client, refusals = trial.cluster.client, []
    for target, manifest in installed.items():
        cron_job = target.resource == CronJob.RESOURCE and await client.find(CronJob, target.name, target.namespace)
        if cron_job and not cron_job.spec.suspend:
            template = cron_job.spec.job_template
            name, owners = f"{target.name}-check", (controller_reference(cron_job),)
            metadata = replace(template.metadata, name=name, namespace=target.namespace, owner_references=owners)
            try:
                await client.create(Job(metadata=metadata, spec=template.spec))
            except ApiError as refusal:
                problem = f"cannot create its Jobs: {refusal.message}"
                refusals.append(error(about(manifest, ("spec", "jobTemplate"), problem)))
    return refusals


async def _expire_jobs(trial: Trial) -> None:
    """Deletes the finished Jobs that would be gone by the time of an upgrade, by their time to live or a clean-up."""
    facts = trial.facts()
    for job in (await facts.objects(Job.RESOURCE)).values():
        state = progress(job.json)
        is_temporary = "ttlSecondsAfterFinished" in job.json["spec"] or await is_cleaned_up(job, facts)
        if is_temporary and state and (state.done or state.failed):
            await trial.delete(Target(Job.RESOURCE, job.namespace, job.name))
    await trial.settle()


def _in_order(findings: Iterable[Finding]) -> list[Finding]:
    """By file and line, without repeats, and without the server's warning of a refusal that has then happened."""
    unique = dict.fromkeys(findings)
    refused = {(each.file, each.object) for each in unique if "violates PodSecurity" in each.message}
    kept = [it for it in unique if not (it.message.startswith("would violate") and (it.file, it.object) in refused)]
    return sorted(kept, key=lambda each: (each.file, each.line, each.message))
