import pytest

from tests.support.rawhttp import MERGE, METADATA, TABLE, labelled, next_event

STREAMING_LIST = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
END_OF_LIST = {"k8s.io/initial-events-end": "true"}


@pytest.fixture
async def watch(http, maps):
    """The address of a watch on two ConfigMaps, to which more of a query can be added."""
    for name in "ab":
        await http("POST", maps, labelled(name))
    return f"{maps}?labelSelector=mine&watch=True"


async def take(reply, count):
    return [await next_event(reply) for _ in range(count)]


def summary(events):
    return [(each["type"], each["object"]["metadata"].get("name")) for each in events]


async def test_the_current_objects_come_first_and_a_timeout_ends_the_stream(http, watch):
    answer = await http.get(f"{watch}&timeoutSeconds=1")

    assert (answer.headers["Transfer-Encoding"], answer.headers["Content-Type"]) == ("chunked", "application/json")
    assert sorted(summary(answer.events)) == [("ADDED", "a"), ("ADDED", "b")]
    assert answer.events[0]["object"]["kind"] == "ConfigMap"


async def test_a_watch_resumes_and_sees_objects_leave_its_selector(http, maps, watch):
    version = (await http.get(maps)).json["metadata"]["resourceVersion"]
    await http("PATCH", f"{maps}/a", {"data": {"k": "v"}}, content_type=MERGE)
    await http("PATCH", f"{maps}/a", {"metadata": {"labels": None}}, content_type=MERGE)

    async with http.open("GET", f"{watch}&resourceVersion={version}") as reply:
        await http("DELETE", f"{maps}/b")
        events = await take(reply, 3)

    assert summary(events) == [("MODIFIED", "a"), ("DELETED", "a"), ("DELETED", "b")]
    assert events[1]["object"]["metadata"]["labels"] == {"mine": "yes"}
    versions = [int(each["object"]["metadata"]["resourceVersion"]) for each in events]
    assert int(version) < versions[0] < versions[1] < versions[2]


async def test_a_streaming_list_ends_in_a_bookmark_and_goes_on(http, maps, watch):
    async with http.open("GET", f"{watch}&{STREAMING_LIST}") as reply:
        *listed, end = await take(reply, 3)
        await http("POST", maps, labelled("c"))
        while (later := await next_event(reply))["type"] == "BOOKMARK":
            assert "annotations" not in later["object"]["metadata"]

    assert sorted(summary([*listed, later])) == [("ADDED", name) for name in "abc"]
    assert (end["type"], end["object"]["kind"]) == ("BOOKMARK", "ConfigMap")
    assert end["object"]["metadata"]["annotations"] == END_OF_LIST


async def test_initial_events_can_be_declined(http, maps, watch):
    version = (await http.get(maps)).json["metadata"]["resourceVersion"]
    query = f"sendInitialEvents=false&resourceVersionMatch=NotOlderThan&resourceVersion={version}"
    async with http.open("GET", f"{watch}&{query}") as reply:
        await http("DELETE", f"{maps}/b")
        assert summary(await take(reply, 1)) == [("DELETED", "b")]


async def test_a_table_names_its_columns_once_and_has_its_bookmark_in_a_row(http, watch):
    async with http.open("GET", f"{watch}&{STREAMING_LIST}", accept=TABLE) as reply:
        first, second, end = (each["object"] for each in await take(reply, 3))

    assert [each["name"] for each in first["columnDefinitions"]] == ["Name", "Data", "Age"]
    assert second["columnDefinitions"] is None
    assert sorted(each["rows"][0]["cells"][0] for each in (first, second)) == ["a", "b"]
    assert end["rows"][0]["cells"] == ["", 0, "<unknown>"]
    assert end["rows"][0]["object"]["metadata"]["annotations"] == END_OF_LIST


async def test_metadata_alone(http, watch):
    async with http.open("GET", f"{watch}&{STREAMING_LIST}", accept=METADATA) as reply:
        events = await take(reply, 3)

    assert [each["object"]["kind"] for each in events] == ["PartialObjectMetadata"] * 3


async def test_the_older_address_watches_one_object(http, maps, watch):
    async with http.open("GET", f"{maps.replace('/v1/', '/v1/watch/')}/b") as reply:
        assert summary(await take(reply, 1)) == [("ADDED", "b")]


async def test_a_bad_watch_is_refused_before_its_stream(http, watch):
    for query in ("sendInitialEvents=true", "resourceVersionMatch=NotOlderThan", "continue=x"):
        answer = await http.get(f"{watch}&{query}")
        assert (answer.code, answer.causes) == (422, [("resourceVersionMatch", "FieldValueForbidden")]), query
    assert (await http.get(f"{watch}&fieldSelector=data=x")).outcome == (400, "BadRequest")
    assert (await http.get(watch, accept="application/yaml")).code == 406


async def test_a_version_from_the_future_is_waited_for_unless_the_current_objects_are_wanted(http, watch):
    future = f"{watch}&resourceVersion={10**12}"

    quiet = await http.get(f"{future}&timeoutSeconds=1&allowWatchBookmarks=true")
    [refusal] = (await http.get(f"{future}&{STREAMING_LIST}")).events

    assert (quiet.code, quiet.events) == (200, [])
    assert (refusal["type"], refusal["object"]["code"]) == ("ERROR", 504)
