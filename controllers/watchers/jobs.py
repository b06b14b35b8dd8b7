"""Builds the Job of an Interception from its Runbook, with no I/O."""

from minikube_py.api import ObjectMeta, encode, replace
from minikube_py.api.addons import watchers_v1 as v1
from minikube_py.api.meta.objects import controller_reference
from minikube_py.api.rules.pods import PROCESS_CLASS
from minikube_py.api.rules.watchers import PART_KEY, runbook_of
from minikube_py.api.types import batch_v1 as batch
from minikube_py.api.types import core_v1 as core
from minikube_py.api.types.batch_v1 import Job, JobSpec

_VOLUME, _FOLDER = "mkp-manifests", "/var/run/mkp"


def variables(interception: v1.Interception) -> dict[str, str]:
    """The environment of a run, without the manifests that are stored in parts."""
    spec = interception.spec
    manifests = {v1.INITIAL: spec.initial_manifest, v1.FINAL: spec.final_manifest}
    return {
        "MKP_INTERCEPTION": interception.metadata.name,
        "MKP_WATCHER": spec.watcher,
        "MKP_CLUSTER": spec.cluster,
        "MKP_ACTION": spec.action,
        "MKP_KIND": spec.object.kind,
        "MKP_NAMESPACE": spec.namespace,
        "MKP_NAME": spec.object.name,
        **runbook_of(interception).parameters,
        **{name: encode(manifest).decode() for name, manifest in manifests.items() if manifest is not None},
    }


def parts_of(interception: v1.Interception) -> dict[str, tuple[str, ...]]:
    """The ConfigMaps that hold each large manifest, by the name of the variable that it is too large for."""
    both = {v1.INITIAL: interception.spec.initial_parts, v1.FINAL: interception.spec.final_parts}
    return {name: parts for name, parts in both.items() if parts}


def address_of(interception: v1.Interception) -> v1.JobAddress:
    spec = interception.spec
    name = interception.metadata.name + (f"-{spec.reruns}" if spec.reruns else "")
    if runbook_of(interception).in_source:
        return v1.JobAddress(cluster=spec.cluster, namespace=spec.namespace or v1.RUNBOOK_NAMESPACE, name=name)
    return v1.JobAddress(cluster=v1.LOCAL, namespace=v1.RUNBOOK_NAMESPACE, name=name)


def job_of(interception: v1.Interception, spec: JobSpec, account: str = "") -> Job:
    address, template = address_of(interception), spec.template
    pod = replace(template.spec, service_account_name=account) if account else template.spec
    labels = {v1.INTERCEPTION_LABEL: interception.metadata.name} | interception.metadata.labels
    template = core.PodTemplateSpec(
        metadata=replace(template.metadata, labels=template.metadata.labels | labels),
        spec=_with_variables(pod, interception),
    )
    owners = (controller_reference(interception),) if address.cluster == v1.LOCAL else ()
    return Job(
        metadata=ObjectMeta(name=address.name, namespace=address.namespace, labels=labels, owner_references=owners),
        # The time to live comes once the outcome is on record, or the Job could vanish with it.
        spec=replace(_outlasting_shutdowns(spec), template=template, ttl_seconds_after_finished=None),
    )


def _outlasting_shutdowns(spec: JobSpec) -> JobSpec:
    """A pod that `mkp down` or a drain stops is replaced, and does not count against the backoff limit."""
    if spec.template.spec.restart_policy != "Never" or spec.pod_replacement_policy == "TerminatingOrFailed":
        return spec  # Kubernetes allows such a Job no failure policy.
    disrupted = batch.PodFailurePolicyOnPodConditionsPattern(type="DisruptionTarget", status="True")
    own = spec.pod_failure_policy.rules if spec.pod_failure_policy else ()
    rules = (batch.PodFailurePolicyRule(action="Ignore", on_pod_conditions=(disrupted,)), *(own or ()))
    return replace(spec, pod_failure_policy=batch.PodFailurePolicy(rules=rules))


def _with_variables(pod: core.PodSpec, interception: v1.Interception) -> core.PodSpec:
    # The kubelet expands `$(NAME)` in a value, and turns `$$` into `$`.
    given = {name: value.replace("$", "$$") for name, value in variables(interception).items()}
    folder = f"$(MKP_POD_DIR){_FOLDER}" if pod.runtime_class_name == PROCESS_CLASS else _FOLDER
    parts = parts_of(interception)
    given |= {f"{name}_FILE": ":".join(f"{folder}/{part}" for part in files) for name, files in parts.items()}
    mounts = (core.VolumeMount(name=_VOLUME, mount_path=_FOLDER, read_only=True),) if parts else ()

    def add_variables(container: core.Container) -> core.Container:
        # Ours come first, so that the container's own can refer to them, and replace any of the same name.
        own = (each for each in container.env if each.name not in given)
        env = (*(core.EnvVar(name=name, value=value) for name, value in given.items()), *own)
        return replace(container, env=env, volume_mounts=container.volume_mounts + mounts)

    sources = tuple(
        core.VolumeProjection(
            config_map=core.ConfigMapProjection(name=part, items=(core.KeyToPath(key=PART_KEY, path=part),))
        )
        for files in parts.values()
        for part in files
    )
    volumes = (core.Volume(name=_VOLUME, projected=core.ProjectedVolumeSource(sources=sources)),) if parts else ()
    return replace(
        pod,
        init_containers=tuple(map(add_variables, pod.init_containers)),
        containers=tuple(map(add_variables, pod.containers)),
        volumes=pod.volumes + volumes,
    )
