"""networking.k8s.io/v1."""

from minikube_py.apiserver.kinds.networking.addresses import IPAddresses, ServiceCIDRs
from minikube_py.apiserver.kinds.networking.ingress_classes import IngressClasses
from minikube_py.apiserver.kinds.networking.ingresses import Ingresses
from minikube_py.apiserver.kinds.networking.policies import NetworkPolicies

STRATEGIES = (IngressClasses(), Ingresses(), IPAddresses(), NetworkPolicies(), ServiceCIDRs())
