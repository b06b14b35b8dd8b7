"""apiregistration.k8s.io/v1."""

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import apiregistration_v1 as v1
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.shared import indexed, optional_name, present
from minikube_py.apiserver.kinds.shared.addresses import service_port_errors
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import USERS_METADATA, StatusSubresource

AUTOMANAGED = "kube-aggregator.kubernetes.io/automanaged"  # "onstart" for a built-in version, "true" for a custom one.
LOCAL = v1.APIServiceCondition(
    type="Available", status="True", reason="Local", message="Local APIServices are always available"
)

constant_defaults(v1.ServiceReference, port=443)


def local_api_service(api_version: str, priorities: tuple[int, int], automanaged: str) -> v1.APIService:
    group, _, version = api_version.rpartition("/")
    spec = v1.APIServiceSpec(
        group=group, version=version, group_priority_minimum=priorities[0], version_priority=priorities[1]
    )
    return v1.APIService(metadata=ObjectMeta(name=f"{version}.{group}", labels={AUTOMANAGED: automanaged}), spec=spec)


def _service(api: v1.APIService) -> str:
    return f"{service.namespace}/{service.name}" if (service := api.spec.service) else "Local"


def _availability(api: v1.APIService) -> str:
    if (available := find_condition(api.status.conditions, "Available")) is None:
        return "Unknown"
    is_explained = available.status != "True" and available.reason
    return f"{available.status} ({available.reason})" if is_explained else available.status


class APIServices(Strategy[v1.APIService]):
    type = v1.APIService
    name_check = staticmethod(names.whole_path_segment)
    subresources = (StatusSubresource(keeps=USERS_METADATA),)
    needs_version_to_update = True
    columns = (Column("Service", _service), Column("Available", _availability), AGE)

    def status_on_create(self, api: v1.APIService) -> v1.APIServiceStatus:
        if api.spec.service:
            return v1.APIServiceStatus()
        return v1.APIServiceStatus(conditions=(replace(LOCAL, last_transition_time=api.metadata.creation_timestamp),))

    def validate(self, api: v1.APIService) -> Errors:
        spec, expected = api.spec, f"{api.spec.version}.{api.spec.group}"
        for field, name in (("name", api.metadata.name), ("generateName", api.metadata.generate_name)):
            if name not in ("", expected) and not names.path_segment(name):
                why = f'must be `spec.version+"."+spec.group`: {check.shown(expected)}'
                yield check.invalid(f"metadata.{field}", name, why)
        yield from present(
            "spec.group",
            spec.group or spec.version == "v1",
            "only v1 may have an empty group and it better be legacy kube",
        )
        yield from optional_name("spec.group", spec.group)
        yield from check.spelling("spec.version", spec.version, names.dns_1035_label)
        for field, priority, highest in (
            ("groupPriorityMinimum", spec.group_priority_minimum, 20000),
            ("versionPriority", spec.version_priority, 1000),
        ):
            if not 0 < priority <= highest:
                yield check.invalid(f"spec.{field}", priority, f"must be positive and less than {highest}")
        yield from _backend_errors(spec)

    def validate_status(self, old: v1.APIService, new: v1.APIService) -> Errors:
        for at, each in indexed("status.conditions", new.status.conditions):
            yield from check.one_of(f"{at}.status", each.status, ("True", "False", "Unknown"))


def _backend_errors(spec: v1.APIServiceSpec) -> Errors:
    if (service := spec.service) is None:
        if spec.ca_bundle:
            yield check.invalid(
                "spec.caBundle", f"{len(spec.ca_bundle)} bytes", "local APIServices may not have a caBundle"
            )
        if spec.insecure_skip_tls_verify:
            yield check.invalid(
                "spec.insecureSkipTLSVerify", True, "local APIServices may not have insecureSkipTLSVerify"
            )
        return
    yield from present("spec.service.namespace", service.namespace)
    yield from present("spec.service.name", service.name)
    yield from service_port_errors("spec.service.port", service.port)
    if spec.insecure_skip_tls_verify and spec.ca_bundle:
        yield check.invalid("spec.insecureSkipTLSVerify", True, "may not be true if caBundle is present")


STRATEGIES = (APIServices(),)
