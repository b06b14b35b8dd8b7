"""StatefulSets."""

from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import apps_v1 as apps
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core import workloads
from minikube_py.apiserver.kinds.core.claim_spec import claim_spec_errors
from minikube_py.apiserver.kinds.core.pods.validation.spec import template_errors
from minikube_py.apiserver.kinds.core.pods.warnings import claim_spec_warnings
from minikube_py.apiserver.kinds.core.volume_claims import with_status_defaults
from minikube_py.apiserver.kinds.core.workloads import Workload
from minikube_py.apiserver.kinds.shared import count_errors, indexed, optional_name
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for, fill
from minikube_py.apiserver.registry.subresources import ScaleSubresource, StatusSubresource

_FIXED_FIELDS = ("selector", "volume_claim_templates", "service_name", "pod_management_policy")
_CHANGEABLE = (
    "'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', "
    "'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds'"
)

constant_defaults(apps.StatefulSetPersistentVolumeClaimRetentionPolicy, when_deleted="Retain", when_scaled="Retain")


@defaults_for(apps.StatefulSetSpec)
def _spec(spec: apps.StatefulSetSpec) -> apps.StatefulSetSpec:
    claims = tuple(
        v1.PersistentVolumeClaim(metadata=each.metadata, spec=each.spec, status=with_status_defaults(each.status))
        for each in spec.volume_claim_templates
    )
    return fill(
        replace(spec, volume_claim_templates=claims),
        replicas=1,
        revision_history_limit=10,
        pod_management_policy="OrderedReady",
        persistent_volume_claim_retention_policy=apps.StatefulSetPersistentVolumeClaimRetentionPolicy(),
    )


@defaults_for(apps.StatefulSetUpdateStrategy)
def _strategy(strategy: apps.StatefulSetUpdateStrategy) -> apps.StatefulSetUpdateStrategy:
    if not strategy.type:
        strategy = fill(strategy, type="RollingUpdate", rolling_update=apps.RollingUpdateStatefulSetStrategy())
    if strategy.type == "RollingUpdate" and strategy.rolling_update:
        return replace(strategy, rolling_update=fill(strategy.rolling_update, partition=0))
    return strategy


class StatefulSets(Workload[apps.StatefulSet]):
    type = apps.StatefulSet
    name_check = staticmethod(names.dns_label)
    subresources = (StatusSubresource(), ScaleSubresource())
    columns = (
        Column("Ready", lambda each: f"{each.status.ready_replicas}/{each.spec.replicas}"),
        AGE,
        *workloads.template_columns(lambda each: each.spec.template),
    )

    def without_gated_fields(self, obj: apps.StatefulSet) -> apps.StatefulSet:
        obj = super().without_gated_fields(obj)
        if rolling := (strategy := obj.spec.update_strategy).rolling_update:
            strategy = replace(strategy, rolling_update=replace(rolling, max_unavailable=None))
        return replace(obj, spec=replace(obj.spec, update_strategy=strategy))

    def validate(self, stateful_set: apps.StatefulSet) -> Errors:
        spec = stateful_set.spec
        if spec.pod_management_policy not in ("OrderedReady", "Parallel"):
            why = "must be 'OrderedReady' or 'Parallel'"
            yield check.invalid("spec.podManagementPolicy", spec.pod_management_policy, why)
        yield from _strategy_errors(spec.update_strategy)
        if policy := spec.persistent_volume_claim_retention_policy:
            path = "spec.persistentVolumeClaimRetentionPolicy"
            yield from check.one_of(f"{path}.whenDeleted", policy.when_deleted, ("Retain", "Delete"))
            yield from check.one_of(f"{path}.whenScaled", policy.when_scaled, ("Retain", "Delete"))
        yield from count_errors("spec", spec, "replicas", "minReadySeconds")
        yield from check.non_negative("spec.ordinals.start", spec.ordinals.start if spec.ordinals else None)
        yield from workloads.selector_errors(spec.selector, "statefulset")
        if workloads.is_valid_selector(spec.selector):
            yield from workloads.selection_errors("spec.template", Selector.of(spec.selector), spec.template)
            yield from template_errors(_effective_template(spec), "spec.template")
        else:
            yield check.invalid("spec.selector", spec.selector, "")
        yield from workloads.long_running_pod_errors(spec.template, "StatefulSet")

    def validate_create(self, stateful_set: apps.StatefulSet) -> Errors:
        yield from optional_name("spec.serviceName", stateful_set.spec.service_name, names.dns_label)
        for at, claim in indexed("spec.volumeClaimTemplates", stateful_set.spec.volume_claim_templates):
            yield from claim_spec_errors(f"{at}.spec", claim.spec)

    def validate_update(self, old: apps.StatefulSet, new: apps.StatefulSet) -> Errors:
        if not all(equivalent(getattr(old.spec, name), getattr(new.spec, name)) for name in _FIXED_FIELDS):
            yield check.forbidden(
                "spec", f"updates to statefulset spec for fields other than {_CHANGEABLE} are forbidden"
            )

    def validate_status(self, old: apps.StatefulSet, new: apps.StatefulSet) -> Errors:
        own_counts = ("currentReplicas", "updatedReplicas")
        yield from workloads.replica_status_errors(new.status, *own_counts, ready_path="status.readyReplicas")
        yield from check.non_negative("status.collisionCount", new.status.collision_count)
        yield from workloads.collision_errors(old.status.collision_count, new.status.collision_count)

    def warnings(self, stateful_set: apps.StatefulSet) -> Sequence[str]:
        found = list(super().warnings(stateful_set))
        for at, claim in indexed("spec.volumeClaimTemplates", stateful_set.spec.volume_claim_templates):
            found += claim_spec_warnings(at, claim.spec)
        if (stateful_set.spec.revision_history_limit or 0) < 0:
            effect = "a negative value retains all historical revisions"
            found.append(f"spec.revisionHistoryLimit: {effect}; a value >= 0 is recommended")
        return found


def _strategy_errors(strategy: apps.StatefulSetUpdateStrategy) -> Errors:
    path, rolling = "spec.updateStrategy", strategy.rolling_update
    if strategy.type not in ("RollingUpdate", "OnDelete"):
        yield check.invalid(path, strategy, "must be 'RollingUpdate' or 'OnDelete'")
    elif rolling and strategy.type == "OnDelete":
        yield check.invalid(f"{path}.rollingUpdate", rolling, "only allowed for updateStrategy 'RollingUpdate'")
    elif rolling:
        yield from check.non_negative(f"{path}.rollingUpdate.partition", rolling.partition)


def _effective_template(spec: apps.StatefulSetSpec) -> v1.PodTemplateSpec:
    """The template as the controller will use it: with a volume for each claim, and without a host name."""
    claims = dict.fromkeys(each.metadata.name for each in spec.volume_claim_templates)
    volumes = (
        *(
            v1.Volume(name=name, persistent_volume_claim=v1.PersistentVolumeClaimVolumeSource(claim_name=name))
            for name in claims
        ),
        *(each for each in spec.template.spec.volumes if each.name not in claims),
    )
    return replace(spec.template, spec=replace(spec.template.spec, volumes=volumes, hostname="", subdomain=""))
