"""Admission for CertificateSigningRequests."""

from msgspec.structs import replace

from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.times import NO_TIMES, Time
from minikube_py.api.types.certificates_v1 import CertificateSigningRequest as SigningRequest
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.user import MASTERS
from minikube_py.apiserver.kinds.certificates import parse_request
from minikube_py.apiserver.registry.admission import Attributes

_CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client"
_PLUGIN_OF = {"approve": "CertificateApproval", "sign": "CertificateSigning"}


class CertificateSubjectRestriction(BuiltinPlugin):
    """Refuses a request for a client certificate in the group system:masters."""

    kinds = (SigningRequest,)

    async def validate(self, attrs: Attributes) -> None:
        from cryptography.x509 import NameOID

        if (spec := attrs.object.spec).signer_name == _CLIENT_SIGNER:
            groups = parse_request(spec.request).subject.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)
            if any(group.value == MASTERS for group in groups):
                raise attrs.forbidden(f"use of {_CLIENT_SIGNER} signer with {MASTERS} group is not allowed")


class CertificateApprovalAndSigning(BuiltinPlugin):
    """Kubernetes' CertificateApproval and CertificateSigning plugins in one. It also timestamps the conditions."""

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource == SigningRequest.RESOURCE and bool(subresource)

    async def mutate(self, attrs: Attributes) -> None:
        now, status = self._registry.clock.timestamp(), attrs.object.status
        since = {(each.type, each.status): each.last_transition_time for each in attrs.old.status.conditions}
        conditions = tuple(
            replace(
                each,
                last_update_time=_first_set(each.last_update_time, now),
                last_transition_time=_first_set(each.last_transition_time, since.get((each.type, each.status)), now),
            )
            for each in status.conditions
        )
        attrs.object = replace(attrs.object, status=replace(status, conditions=conditions))

    async def validate(self, attrs: Attributes) -> None:
        verb = "approve" if attrs.ctx.request.subresource == "approval" else "sign"
        if _PLUGIN_OF[verb] in self._registry.settings.disabled_plugins:
            return
        if verb == "sign" and attrs.object.status == attrs.old.status:
            return
        signer = attrs.old.spec.signer_name
        names = (signer, f"{signer.partition('/')[0]}/*")
        actions = (Action(verb, SigningRequest.RESOURCE.group, "signers", name=name) for name in names)
        if not any(self._registry.authorizer.is_allowed(attrs.ctx.user, action) for action in actions):
            raise attrs.forbidden(f'user not permitted to {verb} requests with signerName "{signer}"')


def _first_set(*times: Time | None) -> Time | None:
    return next(each for each in times if each not in NO_TIMES)
