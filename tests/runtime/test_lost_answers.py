"""A write that got no answer is made once, and the caller is told nothing false about it."""

from itertools import count
from random import Random

import pytest

from minikube_py.api import AlreadyExists, Conflict, Forbidden, ObjectMeta, Unreachable, encode
from minikube_py.api.types.core_v1 import ConfigMap, Pod
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.runtime import Manager
from tests.support.samples import config_map, pod
from tests.support.wire import Wire

GENERATED = ConfigMap(metadata=ObjectMeta(generate_name="run-"))


async def generated(client):
    return [each for each in (await client.list(ConfigMap)).items if each.metadata.generate_name]


class Losing(LocalTransport):
    """Leaves the first write unanswered, before or after the server has it. Then `meanwhile` happens."""

    def __init__(self, server, *, arrives, meanwhile=None):
        super().__init__(server)
        self._arrives, self._meanwhile, self._writes = arrives, meanwhile, count()

    async def send(self, request):
        if request.verb in ("get", "list") or next(self._writes):
            return await super().send(request)
        if self._arrives:
            await super().send(request)
        if self._meanwhile:
            await self._meanwhile()
        raise Unreachable("no answer")


@pytest.fixture
def losing(server, clock):
    return lambda **how: Manager(Losing(server, **how), clock=_Impatient(clock)).client("mine")


class _Impatient:
    def __init__(self, clock):
        self.now = clock.now

    async def sleep(self, seconds):
        pass


@pytest.mark.parametrize(
    ("agent", "theirs", "ours", "age"),
    [
        ("other", {"a": "theirs"}, {"a": "ours"}, 0),
        ("other", {"a": "1"}, {"a": "1"}, 0),
        ("other", {}, {}, 0),
        ("mine", {"a": "earlier"}, {"a": "ours"}, 0),
        ("mine", {"a": "1"}, {"a": "1"}, 60),
    ],
)
async def test_a_create_does_not_claim_what_another_made(server, clock, losing, agent, theirs, ours, age):
    await Client(LocalTransport(server), agent=agent).create(config_map(data=theirs))
    clock.jump_to(clock.now() + age)
    with pytest.raises(AlreadyExists):
        await losing(arrives=False).create(config_map(data=ours))


async def test_a_create_knows_its_own_object_though_admission_added_to_it(losing, client):
    assert await losing(arrives=True).create(pod("web")) == await client.get(Pod, "web")


@pytest.mark.parametrize("arrives", [True, False])
async def test_generate_name_makes_one_object(losing, client, arrives):
    made = await losing(arrives=arrives).create(GENERATED)
    assert await generated(client) == [made]


@pytest.mark.parametrize("how", ["delete", "evict", "collection"])
async def test_a_deletion_spares_a_successor_of_the_same_name(losing, client, how):
    await client.create(pod("web"))
    mine = losing(arrives=True, meanwhile=lambda: client.create(pod("web")))
    eviction = encode({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "web"}})
    request = {
        "delete": mine.request("delete", Pod, name="web"),
        "evict": mine.request("create", Pod, name="web", subresource="eviction", body=eviction),
        "collection": mine.request("deletecollection", Pod),
    }[how]
    with pytest.raises(Unreachable if how == "collection" else Conflict):
        await mine.send(request)
    assert await client.find(Pod, "web")


async def test_a_delete_that_never_arrived_is_made(losing, client):
    await client.create(config_map())
    await losing(arrives=False).delete(ConfigMap, "settings")
    assert await client.find(ConfigMap, "settings") is None


@pytest.mark.parametrize("arrives", [True, False])
async def test_a_json_patch_is_made_once(losing, client, arrives):
    await client.create(config_map(finalizers=["a.io/1", "a.io/2"]))
    remove_first = [{"op": "remove", "path": "/metadata/finalizers/0"}]
    patching = losing(arrives=arrives).patch(ConfigMap, "settings", remove_first, patch_type="json")
    if arrives:
        with pytest.raises(Unreachable, match="may have been made"):
            await patching
    else:
        await patching
    assert (await client.get(ConfigMap, "settings")).metadata.finalizers == ("a.io/2",)


@pytest.mark.parametrize(("forbidden", "clock_ahead"), [(["get"], 0), ([], 5), (["get", "list"], 0)])
async def test_a_lost_reply_never_leads_to_a_second_generated_name(server, client, clock, forbidden, clock_ahead):
    wire, own_clock = Wire(server), _Impatient(clock)
    wire.loses_reply = lambda request: request.verb == "create" and next(creates) == 0
    wire.error_for = lambda request: request.verb in forbidden and Forbidden("not in the role")
    own_clock.now, creates = lambda: clock.now() + clock_ahead, count()
    creating = Manager(wire, clock=own_clock).client("mine").create(GENERATED)
    if "list" in forbidden:
        with pytest.raises(AlreadyExists):
            await creating
        assert len(await generated(client)) == 1
    else:
        assert [await creating] == await generated(client)


async def test_a_generated_name_that_is_taken_at_the_first_try_is_replaced(server, client):
    made = [await Manager(Wire(server), random=Random(1)).client("mine").create(GENERATED) for _ in range(2)]
    assert {each.key for each in made} == {each.key for each in await generated(client)}
    assert made[0].key != made[1].key
