"""The warnings of an update to a status, for which the handlers ask for none."""

from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.kinds.core.pods import warnings as pods
from minikube_py.apiserver.kinds.core.services import validation as services
from minikube_py.apiserver.registry.admission import Attributes


class StatusWarnings(BuiltinPlugin):
    """Warns of IP addresses in a status that are not in their standard form."""

    kinds = (v1.Pod, v1.Service)
    operations = ("UPDATE",)
    subresources = ("status",)

    async def validate(self, attrs: Attributes) -> None:
        new = attrs.object
        attrs.ctx.warnings += pods.status_warnings(new) if isinstance(new, v1.Pod) else services.status_warnings(new)
