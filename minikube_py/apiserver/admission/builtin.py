"""The built-in admission plugins in the order that they run, as in kube-apiserver's `AllOrderedPlugins`."""

from minikube_py.apiserver.admission import scheduling, volumes
from minikube_py.apiserver.admission.certificates import CertificateApprovalAndSigning, CertificateSubjectRestriction
from minikube_py.apiserver.admission.default_classes import DefaultIngressClass, DefaultStorageClass
from minikube_py.apiserver.admission.devices import DeviceAdminAccess
from minikube_py.apiserver.admission.dynamic.policies import PolicyAdmission
from minikube_py.apiserver.admission.dynamic.webhooks import MutatingAdmissionWebhook, ValidatingAdmissionWebhook
from minikube_py.apiserver.admission.limit_ranger import LimitRanger
from minikube_py.apiserver.admission.namespace_lifecycle import NamespaceLifecycle, NamespaceLifecycleAtCommit
from minikube_py.apiserver.admission.pod_security.plugins import PodSecurity, PodSecurityLabels, TemplateSecurity
from minikube_py.apiserver.admission.resource_quota import ResourceQuotaAdmission
from minikube_py.apiserver.admission.service_accounts import ServiceAccountAdmission
from minikube_py.apiserver.admission.service_addresses import ServiceAllocator
from minikube_py.apiserver.admission.watchers import WatcherStart
from minikube_py.apiserver.registry.admission import Plugin
from minikube_py.apiserver.registry.registry import Registry


def builtin_plugins(registry: Registry) -> list[Plugin]:
    return [
        NamespaceLifecycle(registry),
        LimitRanger(registry),
        ServiceAccountAdmission(registry),
        scheduling.TaintNodesByCondition(registry),
        PodSecurity(registry),
        TemplateSecurity(registry),
        PodSecurityLabels(registry),
        scheduling.Priority(registry),
        scheduling.PriorityClassRules(registry),
        scheduling.DefaultTolerationSeconds(registry),
        DefaultStorageClass(registry),
        volumes.StorageObjectInUseProtection(registry),
        volumes.VolumePhaseTime(registry),
        volumes.PersistentVolumeClaimResize(registry),
        scheduling.RuntimeClassAdmission(registry),
        CertificateApprovalAndSigning(registry),
        CertificateSubjectRestriction(registry),
        DefaultIngressClass(registry),
        ServiceAllocator(registry),
        WatcherStart(registry),
        MutatingAdmissionWebhook(registry),
        DeviceAdminAccess(registry),
        PolicyAdmission(registry),
        ValidatingAdmissionWebhook(registry),
        NamespaceLifecycleAtCommit(registry),
        ResourceQuotaAdmission(registry),  # Last, so that a write which another plugin refuses is never charged.
    ]
