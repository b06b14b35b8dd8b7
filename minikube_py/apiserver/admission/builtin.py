"""The built-in admission plugins, in the order that they run."""

from minikube_py.apiserver.admission.certificates import CertificateDecisions, CertificateSubjects
from minikube_py.apiserver.admission.default_classes import DefaultIngressClass, DefaultStorageClass
from minikube_py.apiserver.admission.dynamic.policies import Policies
from minikube_py.apiserver.admission.dynamic.webhooks import MutatingWebhooks, ValidatingWebhooks
from minikube_py.apiserver.admission.limit_ranger import LimitRanger
from minikube_py.apiserver.admission.namespace_lifecycle import NamespaceLifecycle, NamespaceStillOpen
from minikube_py.apiserver.admission.pod_security import PodSecurity, PodSecurityLabels, TemplateSecurity
from minikube_py.apiserver.admission.resource_quota import Quotas
from minikube_py.apiserver.admission.runtime_classes import RuntimeClasses
from minikube_py.apiserver.admission.scheduling import PodPriority, PriorityClassRules
from minikube_py.apiserver.admission.service_accounts import ServiceAccounts
from minikube_py.apiserver.admission.service_addresses import ServiceAllocator
from minikube_py.apiserver.admission.taints import DefaultTolerations, NotReadyTaint
from minikube_py.apiserver.admission.volumes import ClaimResize, StorageProtection, VolumePhaseTime
from minikube_py.apiserver.admission.watchers import WatcherStart
from minikube_py.apiserver.registry.admission import Plugin
from minikube_py.apiserver.registry.registry import Registry


def builtin_plugins(registry: Registry) -> list[Plugin]:
    return [
        NamespaceLifecycle(registry),
        LimitRanger(registry),
        ServiceAccounts(registry),
        NotReadyTaint(),
        PodSecurity(registry),
        TemplateSecurity(registry),
        PodSecurityLabels(registry),
        PodPriority(registry),
        PriorityClassRules(registry),
        DefaultTolerations(),
        DefaultStorageClass(registry),
        StorageProtection(),
        VolumePhaseTime(registry),
        ClaimResize(registry),
        RuntimeClasses(registry),
        CertificateDecisions(registry),
        CertificateSubjects(),
        DefaultIngressClass(registry),
        ServiceAllocator(registry),
        WatcherStart(registry),
        MutatingWebhooks(registry),
        Policies(registry),
        ValidatingWebhooks(registry),
        NamespaceStillOpen(registry),
        Quotas(registry),  # Last, so that a write which something else refuses is never charged.
    ]
