"""The objects that Kubernetes starts with, from the table that `make types` generates.

They are known to be valid and there are many, so they are committed as they stand, without the steps of a create.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, strict_decoder
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.apiregistration_v1 import APIService
from minikube_py.api.types.flowcontrol_v1 import FlowSchema, PriorityLevelConfiguration
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, Role, RoleBinding

TABLE = Path(__file__).with_name("table.json")
KINDS: tuple[type[Object], ...] = (
    APIService,
    PriorityLevelConfiguration,
    FlowSchema,
    ClusterRole,
    ClusterRoleBinding,
    Role,
    RoleBinding,
)
# What the table has in place of each UID and each time.
SOME_UID = b"00000000-0000-0000-0000-000000000000"
SOME_TIME = b"2000-01-01T00:00:00Z"


class Row(NamedTuple):
    kind: type[Object]
    key: Key
    body: bytes

    def stored_form(self, uid: str, now: bytes) -> bytes:
        return self.body.replace(SOME_UID, uid.encode(), 1).replace(SOME_TIME, now)

    def decoded(self) -> Object:
        obj: Object = strict_decoder(self.kind)(self.body)
        return obj


def unaggregated(row: Row) -> Row:
    """The row as an API server alone has it: `view`, `edit` and `admin` get their rules from a controller."""
    if row.kind is ClusterRole and b'"aggregationRule"' in row.body:
        return row._replace(body=encode(replace(strict_decoder(ClusterRole)(row.body), rules=None)))
    return row


@cache
def rows() -> tuple[Row, ...]:
    kinds = {kind.RESOURCE.full_name: kind for kind in KINDS}
    table = msgspec.json.decode(TABLE.read_bytes(), type=dict[str, msgspec.Raw])
    keyed = ((key.split("/"), bytes(body)) for key, body in table.items())
    return tuple(Row(kinds[resource], Key(namespace, name), body) for (resource, namespace, name), body in keyed)
