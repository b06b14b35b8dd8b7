"""Converts custom objects between versions by sending a ConversionReview to the CRD's webhook."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import InternalError
from minikube_py.api.meta.model import Json
from minikube_py.api.types.apiextensions_v1 import WebhookClientConfig, WebhookConversion
from minikube_py.apiserver.custom.objects import CustomObject
from minikube_py.apiserver.registry.webhook_client import MAX_REPLY_BYTES, WebhookClient, WebhookError

_TIMEOUT_SECONDS = 30


class _ConversionFailed(InternalError):
    reason = ""  # Kubernetes gives none.


class _Result(Struct):
    status: str = ""
    message: str = ""


class _Response(Struct, rename="camel"):
    uid: str = ""
    result: _Result | None = None
    converted_objects: list[Json] | None = None


class _Review(Struct, rename="camel"):
    api_version: str = ""
    kind: str = ""
    response: _Response | None = None


class _Metadata(Struct):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class ConversionWebhook:
    def __init__(self, settings: WebhookConversion, client: WebhookClient) -> None:
        self._client = settings.client_config or WebhookClientConfig()
        self._webhooks = client
        understood = next(each for each in settings.conversion_review_versions if each in ("v1", "v1beta1"))
        self._review_version = f"apiextensions.k8s.io/{understood}"

    async def convert(self, objects: Sequence[CustomObject], api_version: str) -> list[CustomObject]:
        uid = str(uuid4())
        request = {"uid": uid, "desiredAPIVersion": api_version, "objects": [Raw(each.to_json()) for each in objects]}
        body = encode({"kind": "ConversionReview", "apiVersion": self._review_version, "request": request})
        try:
            reply = await self._webhooks.post(
                self._client, body, _TIMEOUT_SECONDS, limit=MAX_REPLY_BYTES + 4 * len(body)
            )
            answers = self._answers(msgspec.json.decode(reply, type=_Review), uid)
            if len(answers) != len(objects):
                raise WebhookError(f"returned {len(answers)} objects, expected {len(objects)}")
            return [_accepted(*pair, api_version) for pair in zip(objects, answers, strict=True)]
        except (WebhookError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            kind = f"{objects[0].api_version}, Kind={objects[0].kind}"
            raise _ConversionFailed(f"conversion webhook for {kind} failed: {error}") from None

    def _answers(self, review: _Review, uid: str) -> list[Json]:
        if (response := review.response) is None:
            raise WebhookError("no response provided")
        if self._review_version.endswith("/v1"):
            _expect("apiVersion of the review", self._review_version, review.api_version)
            _expect("kind of the review", "ConversionReview", review.kind)
            _expect("response.uid", uid, response.uid)
        if (result := response.result or _Result()).status != "Success":
            raise WebhookError(result.message or f"response.result.status was '{result.status}', not 'Success'")
        return response.converted_objects or []


def _accepted(original: CustomObject, answer: Json, api_version: str) -> CustomObject:
    """Checks one converted object. Of the metadata, a webhook may change only the labels and the annotations."""
    was, now = original.metadata, msgspec.convert(answer.get("metadata"), _Metadata)
    _expect("apiVersion", api_version, answer.get("apiVersion"))
    _expect("kind", original.kind, answer.get("kind"))
    for field in ("name", "namespace", "uid"):
        _expect(f"metadata.{field}", getattr(was, field), getattr(now, field))
    labels, annotations = now.labels or {}, now.annotations or {}
    for error in (*check.labels("metadata.labels", labels), *check.annotations("metadata.annotations", annotations)):
        raise WebhookError(f"returned invalid metadata: {error}")
    return CustomObject.of(answer, replace(was, labels=labels, annotations=annotations))


def _expect(what: str, wanted: str, found: Any) -> None:
    if found != wanted:
        raise WebhookError(f"expected {what} {check.shown(wanted)}, got {check.shown(found)[:200]}")
