"""Roles, bindings and callers for tests of who may do what."""

from contextlib import asynccontextmanager

from minikube_py.api import replace
from minikube_py.api.encoding.codec import encode
from minikube_py.api.types.core_v1 import ServiceAccount
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.rbac_v1 import (
    ClusterRole,
    ClusterRoleBinding,
    PolicyRule,
    Role,
    RoleBinding,
    RoleRef,
    Subject,
)
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client, connect
from minikube_py.cluster.certificates import make_client_certificate
from tests.support.transports import authority

RBAC = "rbac.authorization.k8s.io"


def rule(verbs, resources, group="", names=""):
    words = {"verbs": verbs, "resources": resources, "resource_names": names}
    return PolicyRule(api_groups=(group,), **{field: tuple(text.split()) for field, text in words.items()})


def paths(verbs, *urls):
    return PolicyRule(verbs=tuple(verbs.split()), non_resource_urls=urls)


def role(name, *rules, namespace=""):
    return (Role if namespace else ClusterRole)(metadata=ObjectMeta(name=name, namespace=namespace), rules=rules)


def binding(role_name, user, *, namespace="", role_kind="ClusterRole", subject_kind="User"):
    return (RoleBinding if namespace else ClusterRoleBinding)(
        metadata=ObjectMeta(name=f"{role_name}-{user}", namespace=namespace),
        role_ref=RoleRef(kind=role_kind, name=role_name),
        subjects=(Subject(kind=subject_kind, name=user),),
    )


async def grant(admin, user, *rules, namespace=""):
    """Gives the binding."""
    made = await admin.create(role(f"for-{user}", *rules, namespace=namespace))
    return await admin.create(binding(made.metadata.name, user, namespace=namespace, role_kind=made.kind))


def client_for(cluster, user):
    """A client of an in-process cluster, with no rights but those that the user is granted."""
    return Client(LocalTransport(cluster.server, User(user, ("system:authenticated",))))


async def token_for(admin, account, **spec):
    request = admin.request("create", ServiceAccount, name=account, subresource="token", body=encode({"spec": spec}))
    return (await admin.send(request)).json()["status"]["token"]


def certified(connection, user, *groups, by=None):
    certificate, key = make_client_certificate(by or authority(), user, groups)
    return replace(connection, token="", client_certificate=certificate, client_key=key)


@asynccontextmanager
async def caller(connection, user, *groups):
    async with connect(certified(connection, user, *groups)) as client:
        yield client
