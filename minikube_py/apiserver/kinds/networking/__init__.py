"""networking.k8s.io/v1."""

from minikube_py.apiserver.kinds.networking.addresses import IPAddresses, ServiceCIDRs
from minikube_py.apiserver.kinds.networking.ingresses import IngressClasses, Ingresses
from minikube_py.apiserver.kinds.networking.policies import NetworkPolicies

STRATEGIES = (IngressClasses(), Ingresses(), IPAddresses(), NetworkPolicies(), ServiceCIDRs())
