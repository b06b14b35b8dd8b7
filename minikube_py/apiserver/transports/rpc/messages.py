"""Converts between the messages of proto/mkp.proto and the server's `Request` and `Response`."""

from collections.abc import Sequence
from typing import Any

from minikube_py.api.messages import RawEvent, Request, Response
from minikube_py.api.meta.errors import ApiError, BadRequest
from minikube_py.api.rpc import mkp_pb2 as pb

Fields = dict[str, Any]  # A message's fields. Protobuf builds nested messages faster from dicts.

_NAMES = {field: field.name for field in pb.Request.DESCRIPTOR.fields if field.name in Request.__struct_fields__}


def request_of(message: pb.Request) -> Request:
    fields = {_NAMES[field]: value for field, value in message.ListFields() if field in _NAMES}
    if "parameters" in fields:
        fields["parameters"] = dict(fields["parameters"])
    fields.setdefault("verb", "")
    return Request(**fields)


async def reply_of(message: pb.Request, response: Response) -> Fields:
    if response.stream:
        raise BadRequest("this answer comes in pieces: ask for it with Stream")
    body = (await response.gathered()).body
    fields = {"id": message.id, "code": response.code, "body": body, "revision": response.revision}
    return fields | {"warnings": response.warnings} if response.warnings else fields


def refusal(message: pb.Request, error: ApiError) -> Fields:
    return {"id": message.id, "code": error.code, "body": error.to_json(), "warnings": error.warnings}


def events_of(batch: Sequence[RawEvent]) -> list[Fields]:
    return [{"type": kind, "object": body} for kind, body in batch]
