"""A CertificateSigningRequest, from the asking to the decision."""

from base64 import b64decode, b64encode
from contextlib import suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from minikube_py.api.meta.errors import Forbidden, Invalid
from tests.conformance.test_access import acting, review
from tests.support.blackbox import condition, eventually

APPROVED = {"type": "Approved", "status": "True"}
CLIENT = "kubernetes.io/kube-apiserver-client"


def signing_request(name, signer="example.com/signer", subject="CN=jo", key=None, **fields):
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name.from_rfc4514_string(subject))
    pem = builder.sign(key or ec.generate_private_key(ec.SECP256R1()), hashes.SHA256()).public_bytes(
        serialization.Encoding.PEM
    )
    spec = {"request": b64encode(pem).decode(), "signerName": signer, "usages": ["client auth"], "username": "other"}
    kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
    return kind | {"metadata": {"name": name}, "spec": spec | fields}


async def write(kube, subresource, *conditions):
    return await kube.patch("csr", kube.namespace, {"status": {"conditions": conditions}}, subresource=subresource)


async def test_the_server_names_the_requester_and_keeps_the_spec(kube):
    made = await kube.create(signing_request(kube.namespace))

    patched = await kube.patch("csr", kube.namespace, {"spec": {"usages": ["any"]}})

    assert made["spec"]["username"] != "other"
    assert "system:authenticated" in made["spec"]["groups"]
    assert patched["spec"] == made["spec"]


async def test_a_decision_is_made_only_through_approval_and_is_final(kube):
    await kube.create(signing_request(kube.namespace))
    with pytest.raises(Invalid, match='updates may not add a condition of type "Approved"'):
        await write(kube, "status", APPROVED)

    [approved] = (await write(kube, "approval", APPROVED))["status"]["conditions"]

    assert approved["lastUpdateTime"] == approved["lastTransitionTime"] is not None
    assert (await write(kube, "status", approved | {"reason": "Other"}))["status"]["conditions"] == [approved]
    with pytest.raises(Invalid, match='updates may not remove a condition of type "Approved"'):
        await write(kube, "approval")
    with pytest.raises(Invalid, match="Approved and Denied conditions are mutually exclusive"):
        await write(kube, "approval", approved, APPROVED | {"type": "Denied"})


async def test_requests_are_selected_by_signer(kube):
    await kube.create(signing_request(kube.namespace, signer := f"example.com/{kube.namespace}"))
    await kube.create(signing_request(f"{kube.namespace}-other"))

    found = await kube.list("csr", field_selector=f"spec.signerName={signer}")

    assert [each["metadata"]["name"] for each in found] == [kube.namespace]


async def test_nobody_may_ask_to_join_the_masters(kube):
    with pytest.raises(Forbidden, match="with system:masters group is not allowed"):
        await kube.create(signing_request(kube.namespace, "kubernetes.io/kube-apiserver-client", "O=system:masters"))


async def test_an_approver_needs_the_right_to_the_signer(kube):
    group, rbac = "certificates.k8s.io", {"apiVersion": "rbac.authorization.k8s.io/v1"}
    rules = [
        {"apiGroups": [group], "resources": ["certificatesigningrequests/approval"], "verbs": ["patch"]},
        {"apiGroups": [group], "resources": ["signers"], "resourceNames": ["example.com/*"], "verbs": ["approve"]},
    ]
    named, jo = {"metadata": {"name": kube.namespace}}, f"jo-{kube.namespace}"
    await kube.create(rbac | named | {"kind": "ClusterRole", "rules": rules})
    grant = {"roleRef": {"kind": "ClusterRole", "name": kube.namespace}, "subjects": [{"kind": "User", "name": jo}]}
    await kube.create(rbac | named | {"kind": "ClusterRoleBinding"} | grant)
    await kube.create(signing_request(kube.namespace))
    await kube.create(signing_request(foreign := f"{kube.namespace}-foreign", "example.org/signer"))

    async with acting(kube, as_user=jo) as approver:

        async def approved():
            with suppress(Forbidden):
                return await write(approver, "approval", APPROVED)

        await eventually(approved)
        with pytest.raises(Forbidden, match='not permitted to approve requests with signerName "example'):
            await approver.patch("csr", foreign, {"status": {"conditions": [APPROVED]}}, subresource="approval")


async def test_an_approved_client_request_is_signed_and_its_certificate_authenticates(kube):
    key = ec.generate_private_key(ec.SECP256R1())
    await kube.create(signing_request(kube.namespace, CLIENT, "CN=jo,O=devs", key, expirationSeconds=3600))

    await write(kube, "approval", APPROVED)

    pem = b64decode(
        (await kube.until("csr", kube.namespace, lambda it: it["status"]["certificate"]))["status"]["certificate"]
    )
    certificate = x509.load_pem_x509_certificate(pem)
    assert (certificate.not_valid_after_utc - certificate.not_valid_before_utc).total_seconds() == 3900
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    async with acting(kube, token="", client_certificate=pem, client_key=private) as jo:
        user = (await review(jo, "authentication", "SelfSubjectReview"))["userInfo"]
    assert (user["username"], user["groups"]) == ("jo", ["devs", "system:authenticated"])


@pytest.mark.parametrize(
    ("signer", "usages", "why"),
    [
        (CLIENT, ["client auth", "server auth"], "invalid usage for client certificate: server auth"),
        (CLIENT, ["digital signature"], "missing required usage for client certificate: client auth"),
        (f"{CLIENT}-kubelet", ["client auth"], "subject organization is not system:nodes"),
        ("kubernetes.io/kubelet-serving", ["server auth"], "subject organization is not system:nodes"),
    ],
)
async def test_a_request_outside_its_signers_rules_fails(kube, signer, usages, why):
    await kube.create(signing_request(kube.namespace, signer, usages=usages))

    await write(kube, "approval", APPROVED)

    failed = await kube.until("csr", kube.namespace, lambda it: condition(it, "Failed"))
    assert condition(failed, "Failed")["reason"] == "SignerValidationFailure"
    assert condition(failed, "Failed")["message"].startswith(why)
    assert "certificate" not in failed["status"]
