"""Certificates, tokens and impersonation, through each transport."""

import time

import grpc
import pytest

from minikube_py.api import Unauthorized, Unreachable, replace
from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.meta.errors import BadRequest, Forbidden
from minikube_py.api.rpc import mkp_pb2 as pb
from minikube_py.api.rpc.mkp_pb2_grpc import ApiStub
from minikube_py.api.types.authentication_v1 import SelfSubjectReview
from minikube_py.api.types.core_v1 import Secret, ServiceAccount
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.auth import tokens
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.signer import Signer
from minikube_py.client import connect
from minikube_py.cluster.certificates import make_authority
from tests.support.access import caller, certified, grant, rule, token_for
from tests.support.transports import ADMIN_TOKEN, rpc_listener, server_pair

ROBOT = "system:serviceaccount:default:robot"


@pytest.fixture
async def robot(admin):
    return await admin.create(ServiceAccount(metadata=ObjectMeta(name="robot")))


async def whoami(client):
    return (await client.create(SelfSubjectReview())).status.user_info


async def holder(connection, token):
    async with connect(replace(connection, token=token)) as client:
        return (await whoami(client)).username


async def test_a_certificate_names_a_user_and_groups(connection):
    async with caller(connection, "zoë", "dev", "ops") as client:
        user = await whoami(client)
    assert (user.username, user.groups) == ("zoë", ("dev", "ops", "system:authenticated"))


async def test_a_certificate_of_another_authority_gets_no_connection(connection):
    async with connect(certified(connection, "admin", "system:masters", by=make_authority())) as client:
        with pytest.raises((Unreachable, Unauthorized)):
            await whoami(client)


async def test_the_servers_own_certificate_is_not_a_users(connection):
    certificate, key = server_pair()
    async with connect(replace(connection, token="", client_certificate=certificate, client_key=key)) as client:
        with pytest.raises((Unreachable, Unauthorized)):
            await whoami(client)


async def test_a_token_ends_with_its_account_even_on_an_open_connection(admin, robot, connection):
    async with connect(replace(connection, token=await token_for(admin, "robot"))) as client:
        assert (await whoami(client)).username == ROBOT
        await admin.delete(ServiceAccount, "robot")
        await admin.create(ServiceAccount(metadata=ObjectMeta(name="robot")))
        with pytest.raises(Unauthorized):
            await whoami(client)


async def test_a_bound_token_outlives_a_held_deletion_by_a_minute(admin, robot, connection, clock):
    await admin.create(Secret(metadata=ObjectMeta(name="leash", finalizers=("example.com/hold",))))
    token = await token_for(admin, "robot", boundObjectRef={"apiVersion": "v1", "kind": "Secret", "name": "leash"})
    await admin.delete(Secret, "leash")
    assert await holder(connection, token) == ROBOT
    clock.jump_to(clock.now() + 61)
    with pytest.raises(Unauthorized):
        await holder(connection, token)


async def test_a_token_that_is_expired_or_for_others_or_by_another_key_is_refused(api_server, admin, robot, connection):
    good = await token_for(admin, "robot")
    expired = api_server.registry.tokens.issue(robot, [tokens.ISSUER], int(time.time()) - 1)
    for_others = await token_for(admin, "robot", audiences=["vault"])
    by_another = Signer().sign(api_server.settings.signer.claims(good))
    unsigned = f"eyJhbGciOiJub25lIn0.{good.split('.')[1]}."
    assert await holder(connection, good) == ROBOT
    for token in (expired, for_others, by_another, unsigned, good[:-8], "a.b.c"):
        with pytest.raises(Unauthorized):
            await holder(connection, token)


async def test_each_part_of_an_identity_needs_its_own_right_to_impersonate(api_server, admin, robot):
    await grant(admin, ROBOT, rule("impersonate", "users groups", names="bob dev"))
    token = await token_for(admin, "robot")

    def acting(**parts):
        headers = tuple((f"impersonate-{name.replace('_', '-')}", value) for name, value in parts.items())
        return api_server.authenticate(Credentials(token, impersonation=headers))

    assert acting(user="bob", group="dev").groups == ("dev", "system:authenticated")
    for parts in ({"user": "eve"}, {"user": ROBOT}, {"group": "system:masters"}, {"uid": "1"}, {"extra_scope": "x"}):
        with pytest.raises(Forbidden, match="cannot impersonate"):
            acting(**{"user": "bob"} | parts)
    with pytest.raises(BadRequest):
        acting(group="dev")


async def test_grpc_metadata_impersonates(api_server):
    review = SelfSubjectReview.RESOURCE
    question = pb.Request(verb="create", api_version=review.api_version, resource=review.plural, body=encode({}))
    metadata = [("authorization", f"Bearer {ADMIN_TOKEN}"), ("impersonate-user", "bob")]
    async with rpc_listener(api_server) as connection:
        tls, options = grpc.ssl_channel_credentials(connection.ca), [("grpc.enable_http_proxy", 0)]
        async with grpc.aio.secure_channel(connection.rpc_address, tls, options) as channel:
            reply = await ApiStub(channel).Call(question, metadata=metadata)
    assert parse(reply.body)["status"]["userInfo"] == {"username": "bob", "groups": ["system:authenticated"]}


@pytest.mark.filterwarnings("error")
def test_a_token_is_signed_and_verified_with_no_warning_in_a_users_test():
    signer = Signer()
    assert signer.claims(signer.sign({"sub": "ann"})) == {"sub": "ann"}
