import pytest

from minikube_py import controllers
from minikube_py.api import with_metadata
from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.types.core_v1 import ConfigMap, Event, Namespace, Pod, ServiceAccount
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.samples import config_map, deployment, namespace, pod
from tests.support.wire import component
from tests.support.workloads import change, create, current, delete, every, verdict

HOLD = ("example.com/hold",)


@pytest.fixture
async def shop(cluster):
    return await create(cluster, namespace("shop"))


async def test_a_namespace_goes_with_all_that_is_in_it_and_nothing_else(cluster, shop):
    for where in ("shop", "default"):
        await create(cluster, with_metadata(deployment(replicas=3), namespace=where))
    await delete(cluster, shop)
    assert await current(cluster, shop) is None
    for kind in (Pod, Event, ConfigMap, ServiceAccount):
        assert await every(cluster, kind, "shop") == []
    assert len(await every(cluster, Pod)) == 3


async def test_a_finalizer_holds_the_namespace_and_is_named(cluster, shop):
    held = await create(cluster, config_map(namespace="shop", finalizers=HOLD))
    await delete(cluster, shop)
    shop = await current(cluster, shop)
    assert shop.status.phase == "Terminating"
    assert verdict(shop, "NamespaceContentRemaining") == ("True", "SomeResourcesRemain")
    message = find_condition(shop.status.conditions, "NamespaceFinalizersRemaining").message
    assert message.endswith("example.com/hold in 1 resource instances")
    await change(cluster, held, metadata={"finalizers": None})
    assert await current(cluster, shop) is None


async def test_content_that_cannot_be_deleted_is_reported_and_tried_again(clock):
    async with (
        in_process_cluster(nodes=0, controllers="", clock=clock) as bare,
        component(bare, lambda manager: controllers.install(manager, "namespace")) as wire,
    ):
        shop = await create(bare, namespace("shop"))
        await create(bare, config_map(namespace="shop"))
        wire.error_for = lambda request: request.verb == "deletecollection" and Forbidden("not today")
        await delete(bare, shop)
        shop = await current(bare, shop)
        assert verdict(shop, "NamespaceDeletionContentFailure") == ("True", "ContentDeletionFailed")
        wire.error_for = lambda request: None
        await bare.advance(60)
        assert await current(bare, shop) is None


async def test_pods_go_before_anything_else(cluster, shop):
    held = await create(cluster, with_metadata(pod(), namespace="shop", finalizers=HOLD))
    settings = await create(cluster, config_map(namespace="shop"))
    await delete(cluster, shop)
    assert await current(cluster, settings)
    await change(cluster, held, metadata={"finalizers": None})
    assert (await current(cluster, settings), await current(cluster, shop)) == (None, None)


async def test_the_default_account_is_given_again_when_it_or_its_namespace_is_made_again(cluster, shop):
    first = await cluster.client.get(ServiceAccount, "default", "shop")
    await delete(cluster, first)
    second = await current(cluster, first)
    await delete(cluster, shop)
    await create(cluster, namespace("shop"))
    third = await current(cluster, first)
    assert len({each.metadata.uid for each in (first, second, third)}) == 3


async def test_the_root_certificate_is_put_right(cluster, shop):
    published = await cluster.client.get(ConfigMap, "kube-root-ca.crt", "shop")
    assert (await change(cluster, published, data={"ca.crt": "forged", "more": "x"})).data == published.data


async def test_a_loop_can_be_turned_off(clock):
    async with in_process_cluster(controllers="*,-namespace", clock=clock) as cluster:
        await delete(cluster, await create(cluster, namespace("shop")))
        assert (await cluster.client.get(Namespace, "shop")).status.phase == "Terminating"


async def test_an_unknown_loop_is_refused_by_name():
    with pytest.raises(ValueError, match="unknown controller schedular; there are: deployment"):
        async with in_process_cluster(controllers="*,-schedular"):
            pass
