"""admissionregistration.k8s.io/v1."""

from minikube_py.apiserver.kinds.admissionregistration.policies import Policies, PolicyBindings
from minikube_py.apiserver.kinds.admissionregistration.webhooks import MutatingWebhooks, ValidatingWebhooks

STRATEGIES = (MutatingWebhooks(), Policies(), PolicyBindings(), ValidatingWebhooks())
