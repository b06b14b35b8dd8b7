"""One AdmissionReview: what a webhook is sent, and what its answer means."""

from uuid import uuid4

import msgspec
from msgspec import Struct

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.apiserver.admission.dynamic.attributes import Subject
from minikube_py.apiserver.encoding.request_body import check_shape
from minikube_py.apiserver.kinds.admissionregistration.webhooks import Webhook
from minikube_py.apiserver.registry.webhook_client import WebhookClient, WebhookError

_GROUP = "admission.k8s.io"
_MOST_WARNINGS = 100
_LONGEST_WARNING = 4096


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


class Verdict(Struct, rename="camel"):
    """Any field may be null, as many libraries write those that they leave unset."""

    uid: str | None = None
    allowed: bool | None = None
    status: _Status | None = None
    patch: bytes | None = None
    patch_type: str | None = None
    warnings: list[str] | None = None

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
    response: Verdict | None = None


async def review(caller: WebhookClient, webhook: Webhook, subject: Subject) -> Verdict:
    """Passes on the webhook's warnings. Raises `WebhookError` if it gave no verdict."""
    version = next(each for each in webhook.admission_review_versions if each in ("v1", "v1beta1"))
    uid = str(uuid4())
    request = {"uid": uid, **subject.request, "object": subject.object, "oldObject": subject.old}
    body = encode({"kind": "AdmissionReview", "apiVersion": f"{_GROUP}/{version}", "request": request})
    try:
        data = await caller.post(webhook.client_config, body, webhook.timeout_seconds or 10)
        check_shape(data, "the reply")
        reply = msgspec.json.decode(data, type=_Reply)
    except (WebhookError, ApiError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise WebhookError(f"failed to call webhook: {error}") from None
    if (verdict := reply.response) is None:
        raise WebhookError("received invalid webhook response: webhook response was absent")
    if version == "v1" and (fault := _fault(webhook, uid, reply, verdict)):
        raise WebhookError(f"received invalid webhook response: {fault}")
    warnings = [each[:_LONGEST_WARNING] for each in verdict.warnings or () if each]
    subject.attrs.ctx.warnings += warnings[:_MOST_WARNINGS]
    return verdict


def _fault(webhook: Webhook, uid: str, reply: _Reply, verdict: Verdict) -> str:
    """None of this is asked of a v1beta1 reply."""
    if verdict.uid != uid:
        return f'expected response.uid="{uid}", got "{verdict.uid or ""}"'
    if (reply.api_version, reply.kind) != (f"{_GROUP}/v1", "AdmissionReview"):
        got = f"{reply.api_version or '/'}, Kind={reply.kind or ''}"
        return f"expected webhook response of {_GROUP}/v1, Kind=AdmissionReview, got {got}"
    if isinstance(webhook, v1.ValidatingWebhook):
        field = "patch" if verdict.patch else "patchType" if verdict.patch_type else ""
        return field and f"validating webhook may not return response.{field}"
    if bool(verdict.patch) != bool(verdict.patch_type):
        has, lacks = ("patch", "patchType") if verdict.patch else ("patchType", "patch")
        return f"webhook returned response.{has} but not response.{lacks}"
    return f'unsupported patch type "{verdict.patch_type}"' if verdict.patch_type not in (None, "", "JSONPatch") else ""
