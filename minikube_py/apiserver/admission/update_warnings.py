"""The warnings of the updates that change no spec, for which the handlers ask for none."""

from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.kinds.core.pods import warnings as pods
from minikube_py.apiserver.kinds.core.services import validation as services
from minikube_py.apiserver.registry.admission import Attributes


class RepeatedWarnings(BuiltinPlugin):
    """These kinds warn on every update, whatever it changes. A ServiceAccount warns only of what is new."""

    kinds = (
        v1.Endpoints,
        v1.Node,
        v1.PersistentVolume,
        v1.PersistentVolumeClaim,
        v1.Secret,
        v1.Service,
        v1.ServiceAccount,
    )
    operations = ("UPDATE",)

    async def validate(self, attrs: Attributes) -> None:
        strategy, old, new = attrs.ctx.strategy, attrs.old, attrs.object
        if not strategy.is_new_generation(old, new):
            given = strategy.warnings(old) if isinstance(old, v1.ServiceAccount) else ()
            attrs.ctx.warnings += [each for each in strategy.warnings(new) if each not in given]


class StatusWarnings(BuiltinPlugin):
    """Warns of IP addresses in a status that are not in their standard form."""

    kinds = (v1.Pod, v1.Service)
    operations = ("UPDATE",)
    subresources = ("status",)

    async def validate(self, attrs: Attributes) -> None:
        new = attrs.object
        attrs.ctx.warnings += pods.status_warnings(new) if isinstance(new, v1.Pod) else services.status_warnings(new)
