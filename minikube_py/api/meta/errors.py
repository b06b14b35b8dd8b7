"""The API's errors, like apimachinery's `StatusError`. Each is an exception here and a Status object on the wire.

ApiError
├── BadRequest 400, Unauthorized 401, Forbidden 403, NotFound 404, MethodNotAllowed 405
├── NotAcceptable 406, AlreadyExists 409, Conflict 409, Expired 410, TooLarge 413
├── UnsupportedMediaType 415, Invalid 422, TooManyRequests 429
└── InternalError 500, Unavailable 503, Timeout 504
    └── Unreachable: no answer came
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import msgspec

from minikube_py.api.messages import MAX_REQUEST_BYTES
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource, qualified


class Cause(NamedTuple):
    """One thing wrong with a request, usually with one field."""

    reason: str
    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


class ApiError(Exception):
    code = 500
    reason = ""
    warnings: tuple[str, ...] = ()  # Those that the request had earned before it was refused.

    def __init__(self, message: str, details: Json | None = None, causes: Iterable[Cause] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.details = details
        self.causes = tuple(causes)

    def to_status(self) -> Json:
        status: Json = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
        status |= {"message": self.message} | ({"reason": self.reason} if self.reason else {})
        if self.causes:
            causes = [{key: value for key, value in each._asdict().items() if value} for each in self.causes]
            status["details"] = (self.details or {}) | {"causes": causes}
        elif self.details is not None:
            status["details"] = self.details
        return status | {"code": self.code}

    def to_json(self) -> bytes:
        return msgspec.json.encode(self.to_status())

    @staticmethod
    def from_status(status: Json) -> "ApiError":
        details = dict(status.get("details") or {})
        causes = [Cause(*(each.get(key, "") for key in Cause._fields)) for each in details.pop("causes", ())]
        code, reason = status.get("code", 500), status.get("reason", "")
        family = _BY_REASON.get(reason) or _BY_CODE.get(code, ApiError)
        error = family(status.get("message", ""), details if "details" in status else None, causes)
        error.code, error.reason = code, reason
        return error


def aggregated(texts: Sequence[str]) -> str:
    """Joins several error messages into one, in Kubernetes' format, which says each only once."""
    distinct = dict.fromkeys(texts)
    return f"[{', '.join(distinct)}]" if len(distinct) > 1 else "".join(distinct)


def object_details(resource: Resource, name: str) -> Json:
    details = {"name": name, "group": resource.group, "kind": resource.plural}
    return {key: value for key, value in details.items() if value}


class BadRequest(ApiError):
    code, reason = 400, "BadRequest"


class Unauthorized(ApiError):
    code, reason = 401, "Unauthorized"


class Forbidden(ApiError):
    code, reason = 403, "Forbidden"

    @classmethod
    def of(cls, resource: Resource, name: str, why: str, causes: Iterable[Cause] = ()) -> Self:
        subject = f'{resource.full_name} "{name}"' if name else resource.full_name
        return cls(f"{subject} is forbidden: {why}", object_details(resource, name), causes)


class NotFound(ApiError):
    code, reason = 404, "NotFound"

    @classmethod
    def of(cls, resource: Resource, name: str) -> Self:
        return cls(f'{resource.full_name} "{name}" not found', object_details(resource, name))

    @classmethod
    def route(cls) -> Self:
        return cls("the server could not find the requested resource", {})


class MethodNotAllowed(ApiError):
    code, reason = 405, "MethodNotAllowed"

    @classmethod
    def route(cls) -> Self:
        return cls("the server does not allow this method on the requested resource", {})


class NotAcceptable(ApiError):
    code, reason = 406, "NotAcceptable"


class AlreadyExists(ApiError):
    code, reason = 409, "AlreadyExists"

    @classmethod
    def of(cls, resource: Resource, name: str, *, deleting: bool = False) -> Self:
        prefix = "object is being deleted: " if deleting else ""
        return cls(f'{prefix}{resource.full_name} "{name}" already exists', object_details(resource, name))


class Conflict(ApiError):
    code, reason = 409, "Conflict"

    @classmethod
    def of(cls, resource: Resource, name: str, why: str) -> Self:
        message = f'Operation cannot be fulfilled on {resource.full_name} "{name}": {why}'
        return cls(message, object_details(resource, name))


class Expired(ApiError):
    """The revision asked for has been compacted: list again."""

    code, reason = 410, "Expired"


class TooLarge(ApiError):
    code, reason = 413, "RequestEntityTooLarge"

    @classmethod
    def request(cls) -> Self:
        return cls(f"Request entity too large: limit is {MAX_REQUEST_BYTES}")


class UnsupportedMediaType(ApiError):
    code, reason = 415, "UnsupportedMediaType"


class Invalid(ApiError):
    code, reason = 422, "Invalid"

    @classmethod
    def of(cls, kind: str, group: str, name: str, causes: Iterable[Cause]) -> Self:
        causes = tuple(causes)
        summary = aggregated(list(dict.fromkeys(map(str, causes))))
        details = {key: value for key, value in (("name", name), ("group", group), ("kind", kind)) if value}
        return cls(f'{qualified(kind, group)} "{name}" is invalid: {summary}', details, causes)


class TooManyRequests(ApiError):
    code, reason = 429, "TooManyRequests"


class InternalError(ApiError):
    code, reason = 500, "InternalError"


class Unavailable(ApiError):
    code, reason = 503, "ServiceUnavailable"


class Timeout(ApiError):
    code, reason = 504, "Timeout"


class Unreachable(Unavailable):
    """No response arrived, so a write may or may not have happened."""


_BY_REASON = {family.reason: family for family in ApiError.__subclasses__()}
_BY_CODE = {family.code: family for family in ApiError.__subclasses__()}
