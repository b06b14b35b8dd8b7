"""Sound operators, under tests that leave them no time to recover."""

import os
from contextlib import suppress

import pytest
from common import names, operator, order, secret, small

from minikube_py import runtime
from minikube_py.api import AlreadyExists, ApiError, Key, replace
from minikube_py.api.types.core_v1 import Secret

pytestmark = small


@operator
def backs_off(manager, client, secrets):
    async def handle(found):
        try:
            with suppress(AlreadyExists):
                await client.create(secret(name="parcel"))
        except ApiError:
            return 45
        age = manager.clock.now() - found.metadata.creation_timestamp.epoch
        if age < 120:
            return 120 - age
        await client.update(replace(found, data={"late": "yes"}))
        return None

    return handle


@operator
def sleeps_in_its_pass(manager, client, secrets):
    async def handle(found):
        while not await client.find(Secret, "parcel", "default"):
            try:
                await client.create(secret(name="parcel"))
            except ApiError:
                await manager.clock.sleep(100)

    return handle


@operator
def generates(manager, client, secrets):
    recorder = manager.recorder("shop")

    async def handle(found):
        if found.is_deleting:
            for each in secrets:
                await client.delete(Secret, each.metadata.name, "default")
            return await runtime.remove_finalizer(client, found, "example.com/parcel") and None
        await runtime.add_finalizer(client, found, "example.com/parcel")
        parcel = next(iter(secrets), None) or await client.create(secret(generateName="parcel-"))
        if found.data.get("parcel") != parcel.metadata.name:
            recorder.normal(found, "Sent", os.urandom(4).hex())
            data = {"parcel": parcel.metadata.name, "uid": parcel.metadata.uid, "at": str(manager.clock.now())}
            await client.patch(type(found), "order", {"data": data | {"attempts": str(id(manager))}}, "default")
        return None

    return handle


def test_a_back_off_is_waited_out_and_takes_no_time_from_the_test(mkp):
    mkp.start_operator(backs_off)
    mkp.apply(order())
    mkp.settle()
    assert names(mkp) == ["parcel"]
    mkp.advance("100s")
    assert "data" not in mkp.get("configmap/order")
    mkp.advance("30s")
    assert mkp.get("configmap/order")["data"] == {"late": "yes"}


async def test_async_with_a_fault_of_its_own(mkp):
    await mkp.aio.start_operator(sleeps_in_its_pass)
    with mkp.fail(verb="get", resource="secrets", times=1) as fault:
        await mkp.aio.apply(order())
        await mkp.aio.wait_for("secret/parcel")
    assert fault.hits == 1


@pytest.fixture(scope="module")
def once():
    print("set up once", file=(log := open("once.log", "a")))  # noqa: SIM115
    with log:
        yield
        print("torn down once", file=log)


@pytest.fixture
def placed(mkp):
    mkp.apply(order())


class TestInAClass:
    @pytest.mark.parametrize("cascade", ["background"])
    def test_generated_names_finalizers_and_events(self, mkp, once, placed, cascade, tmp_path):
        assert not vars(self) and not list(tmp_path.iterdir())
        self.used = (tmp_path / "used").touch()
        mkp.start_operator(generates)
        mkp.settle()
        assert names(mkp) == [mkp.get("configmap/order")["data"]["parcel"]]


def test_two_operators_of_which_one_writes_as_it_starts(mkp):
    def greeter(manager):
        client, secrets = manager.client("greeter"), manager.informer(Secret)

        async def greet():
            if not secrets.get(Key("default", "hello")):
                await client.create(secret(name="hello"))

        manager.on_start(greet)

    mkp.start_operator(sleeps_in_its_pass)
    mkp.start_operator(greeter, name="greeter")
    assert names(mkp) == ["hello"]


def test_what_the_test_sees_outside_the_cluster_and_names_of_its_own_making(mkp):
    seen = set()

    @operator
    def install(manager, client, secrets):
        async def handle(found):
            seen.add(found.metadata.name)
            if found.data and not list(secrets):
                await client.create(secret(name=f"parcel-{os.urandom(4).hex()}"))

        return handle

    mkp.start_operator(install)
    mkp.apply(order())
    mkp.settle()
    assert seen == {"order"}
    mkp.apply(order(paid="yes"))
    mkp.settle()
