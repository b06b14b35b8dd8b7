"""certificates.k8s.io/v1."""

from __future__ import annotations

from base64 import b64encode
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.times import format_age
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.certificates_v1 import CertificateSigningRequest as SigningRequest
from minikube_py.api.types.certificates_v1 import CertificateSigningRequestCondition as Condition
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.shared import duplicates, indexed, present, required_choice
from minikube_py.apiserver.registry.strategy import MainResource, RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

if TYPE_CHECKING:
    from cryptography import x509

_DECISIONS = ("Approved", "Denied")
_FINAL = (*_DECISIONS, "Failed")
_USAGES = (
    *("any", "cert sign", "client auth", "code signing", "content commitment", "crl sign", "data encipherment"),
    *("decipher only", "digital signature", "email protection", "encipher only", "ipsec end system", "ipsec tunnel"),
    *("ipsec user", "key agreement", "key encipherment", "microsoft sgc", "netscape sgc", "ocsp signing", "s/mime"),
    *("server auth", "signing", "timestamping"),
)


def parse_request(pem: bytes) -> x509.CertificateSigningRequest:
    """Parses a PEM certificate request. Raises ValueError unless it is well formed and signed by its own key."""
    from cryptography import exceptions, x509

    # Kubernetes reads only the first block, where the library looks for one that will do.
    first = pem[pem.find(b"-----BEGIN ") :]
    try:
        request = x509.load_pem_x509_csr(first if first.startswith(b"-----BEGIN CERTIFICATE REQUEST-----") else b"")
        is_signed = request.is_signature_valid
    except (ValueError, x509.InvalidVersion, exceptions.UnsupportedAlgorithm):
        raise ValueError("PEM block type must be CERTIFICATE REQUEST") from None
    if not is_signed:
        raise ValueError("the signature does not match the request's key")
    return request


def _of_types(request: SigningRequest, *types: str) -> list[Condition]:
    return [each for each in request.status.conditions if each.type in types]


def _duration(request: SigningRequest) -> str:
    return NONE if request.spec.expiration_seconds is None else format_age(request.spec.expiration_seconds)


def _progress(request: SigningRequest) -> str:
    decision = next((each for each in ("Denied", "Approved") if _of_types(request, each)), "Pending")
    return decision + ",Failed" * bool(_of_types(request, "Failed")) + ",Issued" * bool(request.status.certificate)


class _Request(MainResource):
    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        """Nobody owns the spec, since nobody can change it."""
        return {key: value for key, value in config.items() if key not in ("spec", "status")}


class Signing(StatusSubresource):
    """The `status` subresource, through which a signer writes everything but the approval."""

    def write(self, strategy: Strategy[Any], old: SigningRequest, sent: SigningRequest) -> Any:
        decisions = {each.type: each for each in _of_types(old, *_DECISIONS)}
        conditions = tuple(decisions.get(each.type, each) for each in sent.status.conditions)
        return super().write(strategy, old, replace(sent, status=replace(sent.status, conditions=conditions)))

    def validate(self, strategy: Strategy[Any], old: SigningRequest, new: SigningRequest) -> Errors:
        yield from super().validate(strategy, old, new)
        for kind in _DECISIONS:
            if _of_types(new, kind) and not _of_types(old, kind):
                yield check.forbidden("status.conditions", f'updates may not add a condition of type "{kind}"')


class Approval(StatusSubresource):
    """The `approval` subresource, through which an approver writes only the conditions."""

    name = "approval"

    def write(self, strategy: Strategy[Any], old: SigningRequest, sent: SigningRequest) -> Any:
        return super().write(
            strategy, old, replace(sent, status=replace(old.status, conditions=sent.status.conditions))
        )


class SigningRequests(Strategy[SigningRequest]):
    type = SigningRequest
    name_check = staticmethod(names.path_segment)
    subresources = (_Request(), Signing(), Approval())
    selectable_fields = {"spec.signerName": lambda request: request.spec.signer_name}
    columns = (
        AGE,
        Column("SignerName", lambda request: request.spec.signer_name),
        Column("Requestor", lambda request: request.spec.username),
        Column("RequestedDuration", _duration),
        Column("Condition", _progress),
    )

    def as_tracked(self, request: SigningRequest) -> SigningRequest:
        return replace(request, spec=self.empty.spec)

    def prepare_create(self, request: SigningRequest, ctx: RequestContext) -> SigningRequest:
        user = ctx.user
        spec = replace(request.spec, username=user.name, uid=user.uid, groups=user.groups, extra=dict(user.extra))
        return replace(request, spec=spec)

    def prepare_update(self, old: SigningRequest, new: SigningRequest) -> SigningRequest:
        return replace(new, spec=old.spec)

    def validate_create(self, request: SigningRequest) -> Errors:
        spec = request.spec
        try:
            parse_request(spec.request)
        except ValueError as fault:
            yield check.invalid("spec.request", b64encode(spec.request).decode() or None, str(fault))
        yield from present("spec.usages", spec.usages)
        for at, usage in indexed("spec.usages", spec.usages):
            yield from check.one_of(at, usage, _USAGES)
        yield from duplicates("spec.usages", spec.usages)
        yield from _signer_errors("spec.signerName", spec.signer_name)
        if (seconds := spec.expiration_seconds) is not None and seconds < 600:
            why = "may not specify a duration less than 600 seconds (10 minutes)"
            yield check.invalid("spec.expirationSeconds", seconds, why)

    def validate_status(self, old: SigningRequest, new: SigningRequest) -> Errors:
        yield from _condition_errors("status.conditions", new.status.conditions)
        for kind in _FINAL:
            if _of_types(old, kind) and not _of_types(new, kind):
                yield check.forbidden("status.conditions", f'updates may not remove a condition of type "{kind}"')
        if new.status.certificate != old.status.certificate:
            if old.status.certificate:
                yield check.forbidden("status.certificate", "updates may not modify existing certificate content")
            yield from _certificate_errors("status.certificate", new.status.certificate)


def _signer_errors(path: str, name: str) -> Errors:
    if not name:
        yield check.required(path)
    elif name == "kubernetes.io/legacy-unknown":
        yield check.invalid(path, name, "the legacy signerName is not allowed via this API version")
    elif name.count("/") != 1:
        why = "must be a fully qualified domain and path of the form 'example.com/signer-name'"
        yield check.invalid(path, name, why)
    else:
        domain, rest = name.split("/")
        for text, rule in ((domain, names.dns_label), (rest, names.dns_subdomain)):
            for label in text.split("."):
                for each in rule(label):
                    yield check.invalid(path, text, f"validating label {check.shown(label)}: {each}")
        if "." not in domain:
            yield check.invalid(path, domain, "should be a domain with at least two segments separated by dots")
        if len(domain) > 253 or len(name) > 571:
            yield check.too_long(path, 253 if len(domain) > 253 else 571)


def _condition_errors(path: str, conditions: tuple[Condition, ...]) -> Errors:
    yield from duplicates(path, (each.type for each in conditions), ".type")
    decided: set[str] = set()
    for at, each in indexed(path, conditions):
        yield from present(f"{at}.type", each.type)
        supported = ("True",) if each.type in _FINAL else ("False", "True", "Unknown")
        yield from required_choice(f"{at}.status", each.status, supported)
        if each.type in _DECISIONS:
            decided.add(each.type)
            if len(decided) > 1:
                yield check.invalid(f"{path}.type", each.type, "Approved and Denied conditions are mutually exclusive")


def _certificate_errors(path: str, pem: bytes) -> Errors:
    from cryptography import x509

    try:
        if pem:
            x509.load_pem_x509_certificates(pem)
    except (ValueError, x509.InvalidVersion):
        yield check.invalid(path, "<certificate data>", "must contain at least one CERTIFICATE PEM block")


STRATEGIES = (SigningRequests(),)
