import pytest

from minikube_py.api import from_dict
from minikube_py.api.types.core_v1 import Secret, ServiceAccount
from tests.support.workloads import change, create, current

ACCOUNT = "kubernetes.io/service-account"


def secret(type="kubernetes.io/service-account-token", account="default", uid="", **fields):
    annotations = {f"{ACCOUNT}.name": account, f"{ACCOUNT}.uid": uid}
    return from_dict(Secret, {"metadata": {"name": "token", "annotations": annotations}, "type": type} | fields)


async def test_a_token_stays_until_it_is_removed(cluster):
    made = await create(cluster, secret())
    first = (await current(cluster, made)).data["token"]

    await change(cluster, made, metadata={"labels": {"a": "b"}})
    assert (await current(cluster, made)).data["token"] == first

    await change(cluster, made, data={"token": None})
    assert (await current(cluster, made)).data["token"] not in (first, b"")


@pytest.mark.parametrize("fields", [{"type": "Opaque"}, {"type": "Opaque", "account": "nobody"}, {"immutable": True}])
async def test_what_is_left_alone(cluster, fields):
    made = await create(cluster, secret(**fields))

    assert (await current(cluster, made)).data == {}


async def test_the_secret_of_an_earlier_account_of_that_name_is_deleted(cluster):
    await cluster.client.create(secret(uid="earlier"))
    await cluster.settle()

    assert await cluster.client.find(ServiceAccount, "default") is not None
    assert await cluster.client.find(Secret, "token") is None
