"""The built-in admission plugins in the order that they run, as in kube-apiserver's `AllOrderedPlugins`."""

from collections.abc import Callable

from minikube_py.apiserver.admission import scheduling, volumes
from minikube_py.apiserver.admission.certificates import CertificateApprovalAndSigning, CertificateSubjectRestriction
from minikube_py.apiserver.admission.default_classes import DefaultIngressClass, DefaultStorageClass
from minikube_py.apiserver.admission.devices import DeviceAdminAccess
from minikube_py.apiserver.admission.dynamic.policies import PolicyAdmission
from minikube_py.apiserver.admission.dynamic.webhooks import MutatingAdmissionWebhook, ValidatingAdmissionWebhook
from minikube_py.apiserver.admission.limit_ranger import LimitRanger
from minikube_py.apiserver.admission.namespace_lifecycle import NamespaceLifecycle, NamespaceLifecycleAtCommit
from minikube_py.apiserver.admission.owner_references import OwnerReferencesPermissionEnforcement
from minikube_py.apiserver.admission.pod_security.plugins import PodSecurity, PodSecurityLabels, TemplateSecurity
from minikube_py.apiserver.admission.resource_quota import ResourceQuotaAdmission
from minikube_py.apiserver.admission.service_accounts import ServiceAccountAdmission
from minikube_py.apiserver.admission.service_addresses import ServiceAllocator
from minikube_py.apiserver.admission.watchers import WatcherStart
from minikube_py.apiserver.registry.admission import Plugin
from minikube_py.apiserver.registry.registry import Registry

# Each has the name by which kube-apiserver's flags turn it on or off. One without a name is always on.
_PLUGINS: tuple[tuple[str, Callable[[Registry], Plugin]], ...] = (
    ("NamespaceLifecycle", NamespaceLifecycle),
    ("LimitRanger", LimitRanger),
    ("ServiceAccount", ServiceAccountAdmission),
    ("TaintNodesByCondition", scheduling.TaintNodesByCondition),
    ("PodSecurity", PodSecurity),
    ("PodSecurity", TemplateSecurity),
    ("PodSecurity", PodSecurityLabels),
    ("Priority", scheduling.Priority),
    ("Priority", scheduling.OneDefaultPriorityClass),
    ("", scheduling.SystemPriorityClasses),
    ("DefaultTolerationSeconds", scheduling.DefaultTolerationSeconds),
    ("DefaultStorageClass", DefaultStorageClass),
    ("StorageObjectInUseProtection", volumes.StorageObjectInUseProtection),
    ("", volumes.VolumePhaseTime),
    ("OwnerReferencesPermissionEnforcement", OwnerReferencesPermissionEnforcement),
    ("PersistentVolumeClaimResize", volumes.PersistentVolumeClaimResize),
    ("RuntimeClass", scheduling.RuntimeClassAdmission),
    ("", CertificateApprovalAndSigning),  # It looks for its two names itself.
    ("CertificateSubjectRestriction", CertificateSubjectRestriction),
    ("DefaultIngressClass", DefaultIngressClass),
    ("", ServiceAllocator),
    ("", WatcherStart),
    ("MutatingAdmissionWebhook", MutatingAdmissionWebhook),
    ("", DeviceAdminAccess),
    ("ValidatingAdmissionPolicy", PolicyAdmission),
    ("ValidatingAdmissionWebhook", ValidatingAdmissionWebhook),
    ("NamespaceLifecycle", NamespaceLifecycleAtCommit),
    ("ResourceQuota", ResourceQuotaAdmission),  # Last, so that a write which another plugin refuses is never charged.
)
_OFF_BY_DEFAULT = frozenset({"OwnerReferencesPermissionEnforcement"})
PLUGIN_NAMES = frozenset({"CertificateApproval", "CertificateSigning", *(name for name, _ in _PLUGINS if name)})


def builtin_plugins(registry: Registry) -> list[Plugin]:
    off = registry.settings.disabled_plugins | (_OFF_BY_DEFAULT - registry.settings.enabled_plugins)
    return [plugin(registry) for name, plugin in _PLUGINS if name not in off]
