"""Sends one AdmissionReview to a webhook, and checks the response."""

import re
from uuid import uuid4

import msgspec
from msgspec import Raw, Struct

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.apiserver.admission.dynamic.attributes import VersionedAttributes
from minikube_py.apiserver.encoding.request_body import check_shape
from minikube_py.apiserver.kinds.admissionregistration.webhooks import Webhook
from minikube_py.apiserver.registry.webhook_client import WebhookClient, WebhookError

_GROUP = "admission.k8s.io"
_MOST_WARNINGS = 100
_LONGEST_WARNING = 4096
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # Kubernetes drops a warning that has one.


class _Cause(Struct, omit_defaults=True):
    reason: str | None = None
    field: str | None = None
    message: str | None = None


class _Details(Struct, omit_defaults=True, rename="camel"):
    name: str | None = None
    group: str | None = None
    kind: str | None = None
    causes: list[_Cause] | None = None
    retry_after_seconds: int | None = None


class _Status(Struct, omit_defaults=True):
    code: int | None = None
    message: str | None = None
    reason: str | None = None
    details: _Details | None = None


class AdmissionResponse(Struct, rename="camel"):
    """A webhook's response. Any field may be null, since many libraries write unset fields that way."""

    uid: str | None = None
    allowed: bool | None = None
    status: _Status | None = None
    patch: bytes | None = None
    patch_type: str | None = None
    warnings: list[str] | None = None
    audit_annotations: dict[str, str | None] | None = None  # Unused, but a wrong type fails the call.

    def refusal(self, webhook: Webhook) -> ApiError:
        status = self.status or _Status()
        why = status.message or status.reason
        denied = f'admission webhook "{webhook.name}" denied the request'
        code = status.code if status.code and 400 <= status.code < 600 else 400
        message = f"{denied}: {why}" if why else f"{denied} without explanation"
        return ApiError.from_status(msgspec.to_builtins(status) | {"code": code, "message": message})


class _Reply(Struct, rename="camel"):
    api_version: str | None = None
    kind: str | None = None
    response: AdmissionResponse | None = None


async def review(client: WebhookClient, webhook: Webhook, versioned: VersionedAttributes) -> AdmissionResponse:
    """Calls the webhook and passes on its warnings. Raises `WebhookError` if there is no valid response."""
    version = next(each for each in webhook.admission_review_versions if each in ("v1", "v1beta1"))
    uid = str(uuid4())
    objects = {"object": Raw(versioned.object_json), "oldObject": Raw(versioned.old_json)}
    request = {"uid": uid, **versioned.request, **objects}
    body = encode({"kind": "AdmissionReview", "apiVersion": f"{_GROUP}/{version}", "request": request})
    try:
        data = await client.post(webhook.client_config, body, webhook.timeout_seconds or 10)
        check_shape(data, "the reply")
        reply = msgspec.json.decode(data, type=_Reply)
    except (WebhookError, ApiError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise WebhookError(f"failed to call webhook: {error}") from None
    if (response := reply.response) is None:
        raise WebhookError("received invalid webhook response: webhook response was absent")
    if version == "v1" and (problem := _response_error(webhook, uid, reply, response)):
        raise WebhookError(f"received invalid webhook response: {problem}")
    warnings = [each[:_LONGEST_WARNING] for each in response.warnings or () if each and not _CONTROL.search(each)]
    versioned.attrs.ctx.warnings += warnings[:_MOST_WARNINGS]
    return response


def _response_error(webhook: Webhook, uid: str, reply: _Reply, response: AdmissionResponse) -> str:
    """What is wrong with a v1 response, or "". A v1beta1 response is not checked."""
    if response.uid != uid:
        return f'expected response.uid="{uid}", got "{response.uid or ""}"'
    if (reply.api_version, reply.kind) != (f"{_GROUP}/v1", "AdmissionReview"):
        got = f"{reply.api_version or '/'}, Kind={reply.kind or ''}"
        return f"expected webhook response of {_GROUP}/v1, Kind=AdmissionReview, got {got}"
    if isinstance(webhook, v1.ValidatingWebhook):
        field = "patch" if response.patch else "patchType" if response.patch_type else ""
        return field and f"validating webhook may not return response.{field}"
    if bool(response.patch) != bool(response.patch_type):
        has, lacks = ("patch", "patchType") if response.patch else ("patchType", "patch")
        return f"webhook returned response.{has} but not response.{lacks}"
    return (
        f'unsupported patch type "{response.patch_type}"' if response.patch_type not in (None, "", "JSONPatch") else ""
    )
