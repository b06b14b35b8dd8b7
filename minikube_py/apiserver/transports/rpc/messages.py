"""Converts between the messages of proto/mkp.proto and the server's `Request` and `Response`."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from minikube_py.api.messages import RawEvent, Request, Response
from minikube_py.api.meta.errors import ApiError, BadRequest
from minikube_py.api.rpc import mkp_pb2 as pb

Fields = dict[str, Any]  # A message's fields. Protobuf builds nested messages faster from dicts.

_plain_fields = attrgetter(*Request.__struct_fields__[:-2])  # The last two may be None.


def request_of(message: pb.Request) -> Request:
    initial = message.send_initial_events if message.HasField("send_initial_events") else None
    parameters = dict(message.parameters) if message.parameters else None
    return Request(*_plain_fields(message), initial, parameters)  # type: ignore[call-arg]


async def reply_of(message: pb.Request, response: Response) -> Fields:
    if response.stream:
        raise BadRequest("this answer comes in pieces: ask for it with Stream")
    body = (await response.gathered() if response.rest else response).body
    fields = {"id": message.id, "code": response.code, "body": body, "revision": response.revision}
    return fields | {"warnings": response.warnings} if response.warnings else fields


def refusal(message: pb.Request, error: ApiError) -> Fields:
    return {"id": message.id, "code": error.code, "body": error.to_json(), "warnings": error.warnings}


def events_of(batch: Sequence[RawEvent]) -> list[Fields]:
    return [{"type": kind, "object": body} for kind, body in batch]
