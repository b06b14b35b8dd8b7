import pytest

from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.samples import config_map
from tests.support.wire import component
from tests.support.workloads import create, events_of


@pytest.fixture
async def cluster(clock):
    async with in_process_cluster(nodes=0, controllers="", clock=clock) as running:
        yield running


@pytest.fixture
async def recorder(cluster):
    made = []
    async with component(cluster, lambda manager: made.append(manager.recorder("tester"))):
        yield made[0]


@pytest.fixture
async def subject(cluster):
    return await create(cluster, config_map())


async def test_repeats_fold_into_one_event(cluster, recorder, subject):
    for _ in range(3):
        recorder.warning(subject, "Odd", "It is odd")
        await cluster.advance(10)
    (event,) = await events_of(cluster, subject)
    assert (event.type, event.count, event.source.component) == ("Warning", 3, "tester")
    assert event.last_timestamp.epoch - event.first_timestamp.epoch == 20


async def test_from_the_tenth_message_with_one_reason_they_are_combined(cluster, recorder, subject):
    for number in range(1, 13):
        recorder.normal(subject, "Counted", str(number))
    await cluster.settle()
    messages = [each.message for each in await events_of(cluster, subject)]
    assert messages == [*"123456789", "(combined from similar events): 12"]


async def test_after_a_burst_an_object_gets_one_event_every_five_minutes(cluster, recorder, subject):
    for number in range(30):
        recorder.normal(subject, f"Reason{number}", "again")
    await cluster.advance(299)
    recorder.normal(subject, "Early", "again")
    await cluster.advance(2)
    recorder.normal(subject, "Due", "again")
    await cluster.settle()
    reasons = [each.reason for each in await events_of(cluster, subject)]
    assert reasons == [*(f"Reason{number}" for number in range(25)), "Due"]


async def test_an_event_expires_an_hour_after_its_last_write_and_a_repeat_brings_it_back(cluster, recorder, subject):
    recorder.normal(subject, "Seen", "again")
    await cluster.advance(1000)
    recorder.normal(subject, "Seen", "again")
    await cluster.advance(3599)
    assert len(await events_of(cluster, subject)) == 1
    await cluster.advance(1)
    assert await events_of(cluster, subject) == []
    recorder.normal(subject, "Seen", "again")
    await cluster.settle()
    assert [each.count for each in await events_of(cluster, subject)] == [3]


@pytest.mark.parametrize(("others", "quiet_for", "counts"), [(300, 599, [2]), (300, 601, [1, 1]), (200, 601, [2])])
async def test_among_many_objects_a_long_quiet_one_is_forgotten(cluster, recorder, subject, others, quiet_for, counts):
    recorder.normal(subject, "Seen", "again")
    await cluster.advance(quiet_for)
    for number in range(others):
        recorder.normal(config_map(f"other-{number}", namespace="kube-system", uid=str(number)), "Seen", "once")
    recorder.normal(subject, "Seen", "again")
    await cluster.settle()
    assert [each.count for each in await events_of(cluster, subject)] == counts


async def test_an_object_with_the_longest_name_gets_events(cluster, recorder):
    subject = await create(cluster, config_map("a" * 235 + "." + "b" * 17))
    recorder.normal(subject, "Seen", "once")
    await cluster.settle()
    assert len(await events_of(cluster, subject)) == 1
