"""The ValidatingAdmissionPolicy status controller: it warns of expressions that do not fit the kinds they match."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import product

from minikube_py.api import Key, Resource, cel
from minikube_py.api.encoding.schema import Schema, builtin_schemas
from minikube_py.api.meta.model import Json
from minikube_py.api.rules import policy_variables
from minikube_py.api.types.admissionregistration_v1 import ValidatingAdmissionPolicy, ValidatingAdmissionPolicySpec
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.client.client import read_whole
from minikube_py.client.discovery import Discovery
from minikube_py.runtime import Manager

from .shared.base import Loop

_NAME = "validatingadmissionpolicy-status"
_MOST_KINDS = 10
_METADATA = {"$ref": "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}
_IDENTITY = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": _METADATA}


class PolicyStatusController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, _NAME, field_manager=_NAME)
        self._policies = manager.informer(ValidatingAdmissionPolicy)
        manager.controller(_NAME, self.reconcile).watch(self._policies)

    async def reconcile(self, key: Key) -> None:
        """Checks each generation once. As in Kubernetes, a kind that is defined later is not noticed."""
        policy = self._policies.get(key)
        if policy is None or policy.metadata.generation <= policy.status.observed_generation:
            return
        spec, discovery = policy.spec, await Discovery.load(self.client)
        kinds = {each: kind for each in _matched(spec, discovery) if (kind := await self._type_of(each))}
        params = spec.param_kind and discovery.find_kind(spec.param_kind.api_version, spec.param_kind.kind)
        warnings = await asyncio.to_thread(_warnings, spec, kinds, await self._type_of(params) if params else None)
        checked = {"expressionWarnings": warnings} if warnings else {}
        status = {"observedGeneration": policy.metadata.generation, "typeChecking": checked}
        manifest = {"metadata": {"name": key.name}, "status": status}
        await self.client.apply(ValidatingAdmissionPolicy, manifest, subresource="status", force=True)

    async def _type_of(self, resource: Resource) -> cel.Typed | None:
        source = _builtin_kinds().get((resource.group, resource.version, resource.kind))
        if not source and (found := await read_whole(self.client, CustomResourceDefinition, resource.full_name, None)):
            for version in found["spec"]["versions"]:
                if version["name"] == resource.version:
                    source = version["schema"]["openAPIV3Schema"]
                    source |= {"properties": source.get("properties", {}) | _IDENTITY}
        return cel.Typed(Schema(source), name=resource.kind) if source else None


@cache
def _builtin_kinds() -> dict[tuple[str, str, str], Json]:
    return {
        (each["group"], each["version"], each["kind"]): schema
        for schema in builtin_schemas().values()
        for each in schema.get("x-kubernetes-group-version-kind", ())
    }


def _matched(spec: ValidatingAdmissionPolicySpec, discovery: Discovery) -> list[Resource]:
    """The resources that the policy names without a wildcard."""
    served = {(each.group, each.version, each.plural): each for each in discovery.resources}
    found: set[Resource] = set()
    for rule in spec.match_constraints.resource_rules if spec.match_constraints else ():
        named = (sorted(set(each)) for each in (rule.api_groups, rule.api_versions, rule.resources))
        known = ([name for name in names if any(name in key for key in served)] for names in named)
        found.update([served[key] for key in product(*known) if key in served][:_MOST_KINDS])
    return sorted(found, key=lambda each: (each.group, each.version, each.kind))


def _warnings(
    spec: ValidatingAdmissionPolicySpec, kinds: dict[Resource, cel.Typed], params: cel.Typed | None
) -> list[Json]:
    scopes = {resource: _variables(spec, kind, params) for resource, kind in kinds.items()}
    return [
        {"fieldRef": f"spec.validations[{index}].{field}", "warning": warning}
        for index, validation in enumerate(spec.validations)
        for field, text in (("expression", validation.expression), ("messageExpression", validation.message_expression))
        if text and (warning := "\n".join(_mistakes(text, scopes)))
    ]


def _variables(spec: ValidatingAdmissionPolicySpec, kind: cel.Typed, params: cel.Typed | None) -> cel.Variables:
    known = {**policy_variables.request_variables(), "object": kind, "oldObject": kind}
    del known["authorizer.requestResource"]  # Kubernetes forgets it here, and so warns of every use.
    known |= {"params": params} if params else {}
    composed: dict[str, cel.Type] = {}
    for variable in spec.variables:
        scope = policy_variables.with_composed(known, composed)
        composed[variable.name] = cel.Type("dyn")
        with suppress(cel.CompileError):
            composed[variable.name] = cel.check_expression(variable.expression, scope).type
    return policy_variables.with_composed(known, composed)


def _mistakes(text: str, scopes: dict[Resource, cel.Variables]) -> Iterator[str]:
    for resource, variables in scopes.items():
        try:
            cel.check_expression(text, variables)
        except cel.CompileError as error:
            yield f"{resource.group}/{resource.version}, Kind={resource.kind}: {error}\n"
