"""node.k8s.io/v1."""

from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import ResourceRequirements
from minikube_py.api.types.node_v1 import RuntimeClass
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.pods.validation.resources import requirement_errors
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import toleration_errors
from minikube_py.apiserver.kinds.shared import duplicates
from minikube_py.apiserver.kinds.shared.node_labels import node_label_warnings
from minikube_py.apiserver.registry.strategy import Strategy


class RuntimeClasses(Strategy[RuntimeClass]):
    type = RuntimeClass
    warns_on_every_update = True
    creates_on_update = True
    needs_version_to_update = True
    columns = (Column("Handler", lambda runtime: runtime.handler), AGE)

    def validate(self, runtime: RuntimeClass) -> Errors:
        yield from check.spelling("handler", runtime.handler, names.dns_label)
        if runtime.overhead:
            yield from requirement_errors("overhead", ResourceRequirements(limits=runtime.overhead.pod_fixed), ())
        if scheduling := runtime.scheduling:
            yield from check.labels("scheduling.nodeSelector", scheduling.node_selector)
            yield from toleration_errors("scheduling.tolerations.tolerations", scheduling.tolerations)
            timeless = (replace(each, toleration_seconds=None) for each in scheduling.tolerations)
            yield from duplicates("scheduling.tolerations", timeless)

    def validate_update(self, old: RuntimeClass, new: RuntimeClass) -> Errors:
        return check.immutable("handler", old.handler, new.handler)

    def warnings(self, runtime: RuntimeClass) -> Sequence[str]:
        keys = runtime.scheduling.node_selector if runtime.scheduling else {}
        return [warning for key in keys for warning in node_label_warnings("scheduling.nodeSelector", key)]


STRATEGIES = (RuntimeClasses(),)
