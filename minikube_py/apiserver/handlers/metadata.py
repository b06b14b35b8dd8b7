"""The handling of `metadata` that all writes share, and the ways in which Kubernetes' kinds differ in it."""

from functools import lru_cache, partial

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta import names, validation
from minikube_py.api.meta.objects import ObjectT, with_metadata
from minikube_py.api.meta.v1 import ObjectMeta, OwnerReference
from minikube_py.api.meta.validation import Errors
from minikube_py.apiserver.registry.strategy import RequestContext

# These take a finalizer whose name has no domain, as custom resources do. A key is a group, or a route.
_ANY_FINALIZER = {
    *("admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "coordination.k8s.io"),
    *("mkp.local", "node.k8s.io", "policy", "events", "cronjobs.batch/status"),
}
# On an update these check generateName by the kind's rule for names. The others only keep it fit for a path.
_CHECK_PREFIX_ON_UPDATE = {
    *("configmaps", "endpoints", "limitranges", "namespaces", "nodes", "persistentvolumeclaims", "persistentvolumes"),
    *("pods", "replicationcontrollers", "secrets", "serviceaccounts"),
    *("controllerrevisions.apps", "jobs.batch", "endpointslices.discovery.k8s.io", "runtimeclasses.node.k8s.io"),
    "apiservices.apiregistration.k8s.io",
    *(f"{each}.networking.k8s.io" for each in ("ingressclasses", "ingresses", "ipaddresses", "networkpolicies")),
    *(f"{each}.resource.k8s.io" for each in ("deviceclasses", "resourceclaims", "resourceclaimtemplates")),
    *(f"{each}.flowcontrol.apiserver.k8s.io" for each in ("flowschemas", "prioritylevelconfigurations")),
    *(f"{each}.storage.k8s.io" for each in ("csinodes", "csistoragecapacities", "storageclasses", "volumeattachments")),
    *("volumeattachments.storage.k8s.io/status", "volumeattributesclasses.storage.k8s.io"),
    *(f"{each}ingwebhookconfigurations.admissionregistration.k8s.io" for each in ("mutat", "validat")),
    *(f"{each}.rbac.authorization.k8s.io" for each in ("clusterrolebindings", "clusterroles", "rolebindings", "roles")),
    *(f"validatingadmissionpolic{each}.admissionregistration.k8s.io" for each in ("ies", "ybindings")),
}
# On a create, the metadata of these is checked only once the rest is valid.
_CHECKED_LAST = ("events", "poddisruptionbudgets.policy")
_DUPLICATE_OWNERS = (
    ".metadata.ownerReferences contains duplicate entries{}; API server dedups owner references in 1.20+, and may "
    "reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}"
)

_namespace_name = lru_cache(maxsize=64)(names.dns_label)


def errors_on_create(ctx: RequestContext, meta: ObjectMeta, *, has_other_errors: bool) -> Errors:
    if not has_other_errors or _route(ctx) not in _CHECKED_LAST:
        check = ctx.strategy.name_check
        if check is names.path_segment and _route(ctx) not in _CHECKED_LAST:  # Its name alone is checked last.
            is_faulty = has_other_errors or any(validation.new_metadata(meta, _any_name))
            check = _any_name if is_faulty or any(_finalizer_errors(ctx, (), meta.finalizers)) else check
        yield from validation.new_metadata(meta, check)
        if meta.namespace:
            yield from validation.spelling("metadata.namespace", meta.namespace, _namespace_name)
    if meta.finalizers:
        yield from _finalizer_errors(ctx, (), meta.finalizers)


def errors_on_update(ctx: RequestContext, old: ObjectMeta, new: ObjectMeta) -> Errors:
    yield from validation.changed_metadata(old, new)
    if new.generate_name and new.generate_name != old.generate_name:
        spelling = partial(validation.spelling, "metadata.generateName", new.generate_name)
        yield from spelling(names.as_prefix(names.path_segment))
        if _route(ctx) in _CHECK_PREFIX_ON_UPDATE:
            yield from spelling(names.as_prefix(ctx.strategy.name_check))
    if new.finalizers != old.finalizers:
        yield from _finalizer_errors(ctx, old.finalizers, new.finalizers)


def without_duplicate_owners(ctx: RequestContext, obj: ObjectT, *, after_admission: bool = False) -> ObjectT:
    """Keeps one of each set of equal owner references, with a warning."""
    if len(owners := obj.metadata.owner_references) < 2:
        return obj
    distinct: dict[bytes, OwnerReference] = {}
    repeated = []
    for each in owners:
        if (key := encode(each)) in distinct:
            repeated.append(each.uid)
        distinct[key] = each
    if not repeated:
        return obj
    ctx.warnings.append(
        _DUPLICATE_OWNERS.format(" after mutating admission happens" * after_admission, ", ".join(repeated))
    )
    return with_metadata(obj, owner_references=tuple(distinct.values()))


def _any_name(name: str) -> tuple[str, ...]:
    return ()


def _route(ctx: RequestContext) -> str:
    return f"{ctx.strategy.resource.full_name}/{ctx.request.subresource}".rstrip("/")


def _finalizer_errors(ctx: RequestContext, old: tuple[str, ...], new: tuple[str, ...]) -> Errors:
    """A finalizer that the object already has is left alone, so that the object can still be changed and deleted."""
    strategy = ctx.strategy
    if strategy.has_builtin_schema and _ANY_FINALIZER.isdisjoint((strategy.resource.group, _route(ctx))):
        yield from validation.domain_finalizers(new, but=old)
