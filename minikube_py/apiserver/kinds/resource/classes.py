"""DeviceClasses."""

from msgspec.structs import replace

from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.resource_v1 import DeviceClass, DeviceClassSpec
from minikube_py.apiserver.encoding.tables import AGE
from minikube_py.apiserver.kinds.resource.common import MOST_ITEMS, configuration_errors, selector_errors
from minikube_py.apiserver.kinds.shared.checks import at_most, indexed
from minikube_py.apiserver.kinds.shared.expressions import Compiler
from minikube_py.apiserver.registry.defaults import defaults_for
from minikube_py.apiserver.registry.strategy import Strategy


@defaults_for(DeviceClassSpec)
def _spec(spec: DeviceClassSpec) -> DeviceClassSpec:
    return replace(spec, extended_resource_name=None)


class DeviceClasses(Strategy[DeviceClass]):
    type = DeviceClass
    counts_generations = True
    returns_deleted_object = True
    columns = (AGE,)

    def validate(self, device_class: DeviceClass) -> Errors:
        spec, compiler = device_class.spec, Compiler(allows_bind=True)
        yield from selector_errors("spec.selectors", spec.selectors, compiler)
        yield from compiler.errors
        yield from at_most("spec.config", spec.config, MOST_ITEMS)
        for at, each in indexed("spec.config", spec.config):
            yield from configuration_errors(at, each.opaque)
