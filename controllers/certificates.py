"""The controllers of CertificateSigningRequests: one signs approved requests, and one deletes old ones.

Certificates last in real time, whatever the cluster's clock says. `cryptography` is slow to import, so it loads late.
"""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from minikube_py.api import Key, replace
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.types.certificates_v1 import CertificateSigningRequest as SigningRequest
from minikube_py.api.types.certificates_v1 import CertificateSigningRequestCondition as Condition
from minikube_py.runtime import Manager

from .shared.base import Loop

if TYPE_CHECKING:
    from cryptography import x509

_CLIENT = "kubernetes.io/kube-apiserver-client"
_KUBELET_SERVING = "kubernetes.io/kubelet-serving"
# The usage that each signer requires. It allows `_KEY_USAGES` besides.
_PURPOSES = {_CLIENT: "client auth", f"{_CLIENT}-kubelet": "client auth", _KUBELET_SERVING: "server auth"}
_KEY_USAGES = ("digital signature", "key encipherment")

_HOUR = 3600
_LONGEST_SECONDS = 365 * 24 * _HOUR
_CLOCK_SLACK = timedelta(minutes=5)


class SigningController(Loop):
    """Signs with the cluster's authority, given as its certificate and key in PEM. Without the key it does nothing."""

    def __init__(self, manager: Manager, root_ca: str, root_key: bytes) -> None:
        super().__init__(manager, "certificatesigningrequest-signing-controller")
        self._authority = root_ca.encode(), root_key
        self._requests = manager.informer(SigningRequest)
        if root_key:
            manager.controller(self.name, self.reconcile).watch(self._requests, lambda each: (each.key,))

    async def reconcile(self, key: Key) -> None:
        if (request := self._requests.get(key)) is None or not _awaits_signing(request):
            return
        from cryptography import x509

        asked, status = x509.load_pem_x509_csr(request.spec.request), request.status
        if why := _objection(request, asked):
            failed = Condition(type="Failed", status="True", reason="SignerValidationFailure", message=why)
            status = replace(status, conditions=(*status.conditions, failed))
        else:
            status = replace(status, certificate=_signed(request, asked, *self._authority))
        await self.client.update_status(replace(request, status=status))


def _awaits_signing(request: SigningRequest) -> bool:
    status = request.status
    is_settled = status.certificate or condition_holds(status.conditions, "Failed")
    return request.spec.signer_name in _PURPOSES and condition_holds(status.conditions, "Approved") and not is_settled


def _alternative_names(asked: x509.CertificateSigningRequest) -> list[x509.GeneralName]:
    from cryptography import x509

    return [
        name for each in asked.extensions if isinstance(each.value, x509.SubjectAlternativeName) for name in each.value
    ]


def _objection(request: SigningRequest, asked: x509.CertificateSigningRequest) -> str:
    """Why the signer will not sign the request, or ""."""
    from cryptography import x509

    signer, usages = request.spec.signer_name, request.spec.usages
    purpose = _PURPOSES[signer]
    other = [each for each in usages if each not in (purpose, *_KEY_USAGES)]
    if signer == _CLIENT:
        if other:
            return f"invalid usage for client certificate: {other[0]}"
        return "" if purpose in usages else f"missing required usage for client certificate: {purpose}"
    groups, names = (
        [str(each.value) for each in asked.subject.get_attributes_for_oid(oid)]
        for oid in (x509.NameOID.ORGANIZATION_NAME, x509.NameOID.COMMON_NAME)
    )
    if groups != ["system:nodes"]:
        return "subject organization is not system:nodes"
    hosts = _alternative_names(asked)
    if signer != _KUBELET_SERVING and hosts:
        return "subjectAltNames are not allowed"
    if signer == _KUBELET_SERVING and not (hosts and {type(each) for each in hosts} <= {x509.DNSName, x509.IPAddress}):
        return "DNS or IP subjectAltName is required, and no other is allowed"
    if not (names and names[-1].startswith("system:node:")):
        return "subject common name does not begin with system:node:"
    if other or not {purpose, "digital signature"} <= set(usages):
        return f"usages did not match [{purpose} digital signature key encipherment]"
    return ""


def _signed(request: SigningRequest, asked: x509.CertificateSigningRequest, root_ca: bytes, root_key: bytes) -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.x509.oid import ExtendedKeyUsageOID

    authority, key = x509.load_pem_x509_certificate(root_ca), serialization.load_pem_private_key(root_key, None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    now, usages = datetime.now(UTC), request.spec.usages
    seconds = min(request.spec.expiration_seconds or _LONGEST_SECONDS, _LONGEST_SECONDS)
    begins = now - _CLOCK_SLACK
    ends = (now if seconds < 8 * _HOUR else begins) + timedelta(seconds=seconds)  # A short one gets its full time.
    purpose = ExtendedKeyUsageOID.CLIENT_AUTH if "client auth" in usages else ExtendedKeyUsageOID.SERVER_AUTH
    draft = (
        x509.CertificateBuilder(authority.subject, asked.subject, asked.public_key(), x509.random_serial_number())
        .not_valid_before(begins)
        .not_valid_after(min(ends, authority.not_valid_after_utc))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), critical=False)
    )
    signs, enciphers = (each in usages for each in _KEY_USAGES)
    if signs or enciphers:
        draft = draft.add_extension(x509.KeyUsage(signs, False, enciphers, *[False] * 6), critical=True)
    if hosts := _alternative_names(asked):
        draft = draft.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
    return draft.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


class SigningRequestCleaner(Loop):
    """Deletes a request an hour after it was issued, denied or failed, and one that nobody has decided after a day."""

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "certificatesigningrequest-cleaner-controller")
        self._requests = manager.informer(SigningRequest)
        manager.controller(self.name, self.reconcile).watch(self._requests, lambda each: (each.key,))

    async def reconcile(self, key: Key) -> float | None:
        if (request := self._requests.get(key)) is None or (expiry := _expiry(request)) is None:
            return None
        if (left := expiry - self.clock.now()) > 0:
            return left
        await self.client.delete(SigningRequest, key.name, uid=request.metadata.uid, missing_ok=True)
        return None


def _expiry(request: SigningRequest) -> float | None:
    status, created = request.status, request.metadata.creation_timestamp
    if not status.conditions:
        return created.epoch + 24 * _HOUR if created else None
    final = ("Denied", "Failed", "Approved") if status.certificate else ("Denied", "Failed")
    times = (each.last_update_time for each in status.conditions if each.type in final)
    return min((each.epoch + _HOUR for each in times if each), default=None)
