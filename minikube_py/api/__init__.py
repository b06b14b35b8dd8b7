"""The types, errors and rules that all of mkp shares, without I/O. Kubernetes' types are in `minikube_py.api.types`."""

from msgspec.structs import replace

from minikube_py.api.encoding.codec import decode, encode, from_dict, to_dict
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import (
    AlreadyExists,
    ApiError,
    BadRequest,
    Conflict,
    Expired,
    Forbidden,
    Invalid,
    NotFound,
    Unauthorized,
    Unavailable,
    Unreachable,
)
from minikube_py.api.meta.model import Json, Model
from minikube_py.api.meta.objects import Object, controller_of, controller_reference, with_metadata
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.times import MicroTime, Time
from minikube_py.api.types.meta_v1 import ObjectMeta

__all__ = [
    "AlreadyExists",
    "ApiError",
    "BadRequest",
    "Conflict",
    "Expired",
    "Forbidden",
    "Invalid",
    "Json",
    "Key",
    "MicroTime",
    "Model",
    "NotFound",
    "Object",
    "ObjectMeta",
    "Quantity",
    "Request",
    "Resource",
    "Response",
    "Selector",
    "Time",
    "Unauthorized",
    "Unavailable",
    "Unreachable",
    "controller_of",
    "controller_reference",
    "decode",
    "encode",
    "from_dict",
    "replace",
    "to_dict",
    "with_metadata",
]
