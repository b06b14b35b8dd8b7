import asyncio

import pytest

from tests.support.rawhttp import MERGE, labelled, next_event
from tests.support.wire import until

MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.mark.parametrize("protocol", ["websocket", "SPDY/3.1"])
async def test_an_upgrade_is_refused_in_words(http, protocol):
    headers = {"Connection": "Upgrade", "Upgrade": protocol}
    answer = await http.get("/api/v1/namespaces/default/pods/web/log", headers=headers)

    assert answer.outcome == (400, "BadRequest")
    assert "port-forward" in answer.json["message"]


async def test_an_offer_of_http_2_is_passed_over(http):
    assert (await http.get(MAPS, headers={"Connection": "Upgrade", "Upgrade": "h2c"})).code == 200


async def test_a_watch_from_the_future_begins_when_that_has_come(http, api_server):
    async with http.open("GET", f"{MAPS}?watch=1&resourceVersion={api_server.storage.revision + 1}") as reply:
        for name in "ab":
            await http("POST", MAPS, labelled(name))

        assert (await next_event(reply))["object"]["metadata"]["name"] == "b"


async def test_a_watch_without_a_timeout_is_given_one(http, monkeypatch):
    monkeypatch.setattr("minikube_py.apiserver.transports.rest.service._WATCH_SECONDS", (1, 1))

    assert (await http.get(f"{MAPS}?watch=1&labelSelector=mine")).events == []


async def test_a_compacted_watch_ends_in_an_error_event(http, api_server):
    version = (await http("POST", MAPS, labelled("a"))).json["metadata"]["resourceVersion"]
    await http("PATCH", f"{MAPS}/a", {"data": {"k": "v"}}, content_type=MERGE)
    await api_server.storage.compact(api_server.storage.revision)

    answer = await http.get(f"{MAPS}?watch=1&resourceVersion={version}")

    [event] = answer.events
    assert (answer.code, event["type"], event["object"]["code"]) == (200, "ERROR", 410)
    assert event["object"]["reason"] == "Expired"


async def test_a_refusal_that_may_pass_says_when_to_try_again(http):
    assert (await http.get(f"{MAPS}?resourceVersion=999999")).headers["Retry-After"] == "1"


async def test_a_watch_from_nonsense_is_refused_before_its_stream(http):
    assert (await http.get(f"{MAPS}?watch=1&resourceVersion=new")).outcome == (500, None)


async def test_a_watch_whose_client_leaves_is_forgotten(http, api_server):
    async with http.open("GET", "/api/v1/namespaces?watch=1") as reply:
        await next_event(reply)
        assert api_server.metrics.watches.total() == 1

    await until(lambda: not api_server.metrics.watches.total())


async def test_a_write_outlasts_the_clients_timeout(http, api_server, store, monkeypatch):
    released, commit = asyncio.Event(), store.commit

    async def slow_commit(write, guards):
        await released.wait()
        return await commit(write, guards)

    monkeypatch.setattr(store, "commit", slow_commit)
    assert (await http("POST", f"{MAPS}?timeout=10ms", labelled("a"))).outcome == (504, "Timeout")

    released.set()
    await until(lambda: not api_server.requests_in_flight)
    assert (await http.get(f"{MAPS}/a")).code == 200


async def test_warnings_stay_short_and_stay_text(http):
    unknown = {"a\r\nInjected: yes": 1} | {f"field{n:090}": 1 for n in range(500)}

    answer = await http("POST", MAPS, labelled("a", **unknown))

    assert answer.code == 201
    assert "Injected" not in answer.headers
    assert "Injected" in answer.warnings[0]
    assert len(answer.warnings) == 38  # They fill 4 KiB.
