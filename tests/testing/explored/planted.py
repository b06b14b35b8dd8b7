"""Operators with one bug each, whose tests pass without a fault."""

import asyncio
from contextlib import suppress

from common import names, operator, order, secret, small

from minikube_py.api import AlreadyExists, ApiError, Conflict, Key, replace
from minikube_py.api.types.core_v1 import ConfigMap, Secret

pytestmark = small


def test_marks_done_before_the_work(mkp):
    @operator
    def install(manager, client, secrets):
        started = set()

        async def handle(found):
            if "done" not in found.data:
                started.add(found.key)
                await client.update(replace(found, data={"done": "yes"}))
            if found.key in started and not secrets.get(Key("default", "parcel")):
                await client.create(secret(name="parcel"))

        return handle

    mkp.start_operator(install)
    mkp.apply(order())
    mkp.settle()
    assert names(mkp) == ["parcel"]


def test_takes_a_conflict_to_mean_that_nothing_was_written(mkp):
    @operator
    def install(manager, client, secrets):
        async def handle(found):
            while "paid" not in found.data:
                with suppress(Conflict):
                    return await client.update(replace(found, data={"paid": "5"})) and None
                found = await client.get(ConfigMap, "order", "default")
                await client.update(found := replace(found, data={"paid": str(int(found.data.get("paid", 0)) + 5)}))
            return None

        return handle

    mkp.start_operator(install)
    mkp.apply(order())
    mkp.settle()


def test_swallows_an_error(mkp):
    @operator
    def install(manager, client, secrets):
        async def handle(found):
            with suppress(ApiError):
                await client.create(secret(name="parcel"))

        return handle

    mkp.start_operator(install)
    mkp.apply(order())
    mkp.wait_for("secret/parcel")


def test_trusts_its_cache(mkp):
    def install(manager):
        client, orders, secrets = manager.client("shop"), manager.informer(ConfigMap), manager.informer(Secret)

        async def poll():
            while True:
                if orders.get(Key("default", "order")) and not list(secrets):
                    with suppress(ApiError):
                        await client.create(secret(generateName="parcel-"))
                await manager.clock.sleep(2)

        manager.run_beside(poll)

    mkp.start_operator(install)
    mkp.apply(order())
    mkp.advance("20s")


def test_needs_to_see_each_state(mkp):
    def install(manager):
        client, tasks = manager.client("shop"), []

        async def record(step):
            with suppress(AlreadyExists), manager.working():
                await client.create(secret(name=f"step-{step}"))

        def on_change(old, new):
            if new and "step" in new.data:
                tasks.append(asyncio.create_task(record(new.data["step"])))

        manager.informer(ConfigMap).on_change(on_change)

    mkp.start_operator(install)
    mkp.apply(order(step="1"))
    mkp.patch("configmap", "order", {"data": {"step": "2"}})
    mkp.settle()


def test_gives_up_on_what_its_cache_lacks(mkp):
    @operator
    def install(manager, client, secrets):
        async def handle(found):
            if not found.data:
                verdict = "paid" if secrets.get(Key("default", "card")) else "declined"
                await client.update(replace(found, data={"verdict": verdict}))

        return handle

    mkp.start_operator(install)
    mkp.apply(secret(name="card"))
    mkp.settle()
    mkp.apply(order())
    mkp.settle()
