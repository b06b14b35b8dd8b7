"""Pod Security: a namespace's labels name the standard that its pods are held to."""

from minikube_py.apiserver.admission.pod_security.plugins import PodSecurity, PodSecurityLabels, TemplateSecurity

__all__ = ["PodSecurity", "PodSecurityLabels", "TemplateSecurity"]
