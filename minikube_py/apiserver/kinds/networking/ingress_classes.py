"""IngressClasses."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import TypedLocalObjectReference
from minikube_py.api.types.networking_v1 import IngressClass, IngressClassParametersReference
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.shared.checks import domain_path_errors, required_name, short_enough
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import Strategy

constant_defaults(IngressClassParametersReference, scope="Cluster")


def _parameters(ingress_class: IngressClass, now: float) -> str:
    if (target := ingress_class.spec.parameters) is None:
        return NONE
    return f"{target.kind}{'' if target.api_group is None else f'.{target.api_group}'}/{target.name}"


class IngressClasses(Strategy[IngressClass]):
    type = IngressClass
    counts_generations = True
    columns = (Column("Controller", lambda each, _: each.spec.controller), Column("Parameters", _parameters), AGE)

    def validate(self, ingress_class: IngressClass) -> Errors:
        yield from short_enough("spec.controller", ingress_class.spec.controller, 250)
        yield from domain_path_errors("spec.controller", ingress_class.spec.controller)
        if (target := ingress_class.spec.parameters) is None:
            return
        yield from reference_errors("spec.parameters", target)
        yield from check.one_of("spec.parameters.scope", target.scope, ("Cluster", "Namespace"))
        at = "spec.parameters.namespace"
        if target.namespace is None:
            if target.scope == "Namespace":
                yield check.required(at, "`parameters.scope` is set to 'Namespace'")
        elif target.scope == "Namespace":
            yield from check.spelling(at, target.namespace, names.dns_label)
        elif target.scope == "Cluster":
            yield check.forbidden(at, "`parameters.scope` is set to 'Cluster'")

    def validate_update(self, old: IngressClass, new: IngressClass) -> Errors:
        return check.immutable("spec.controller", old.spec.controller, new.spec.controller)


def reference_errors(path: str, target: TypedLocalObjectReference | IngressClassParametersReference) -> Errors:
    if target.api_group is not None:
        yield from check.spelling(f"{path}.apiGroup", target.api_group, names.dns_subdomain)
    yield from required_name(f"{path}.kind", target.kind, names.path_segment)
    yield from required_name(f"{path}.name", target.name, names.path_segment)
