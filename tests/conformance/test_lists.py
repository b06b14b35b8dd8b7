import pytest

from tests.support.rawhttp import MERGE, METADATA_LIST, TABLE, labelled, names


@pytest.fixture
async def mine(http, maps):
    """The address of a list of five ConfigMaps, to which more of a query can be added."""
    for name in "edcba":
        await http("POST", maps, labelled(name, data={"state": "old"}))
    return f"{maps}?labelSelector=mine"


async def test_items_come_in_order_and_without_their_kind(http, mine):
    listed = (await http.get(mine)).json

    assert (listed["kind"], listed["apiVersion"], names(listed)) == ("ConfigMapList", "v1", list("abcde"))
    assert listed["items"][0].keys() == {"metadata", "data"}


async def test_an_empty_list_has_items(http):
    assert (await http.get("/api/v1/namespaces/no-such-namespace/configmaps")).json["items"] == []


async def test_all_pages_show_one_snapshot(http, maps, mine):
    pages = [(await http.get(f"{mine}&limit=2")).json]
    await http("DELETE", f"{maps}/c")
    await http("POST", maps, labelled("cc"))
    await http("PATCH", f"{maps}/e", {"data": {"state": "new"}}, content_type=MERGE)

    while token := pages[-1]["metadata"].get("continue"):
        pages.append((await http.get(f"{mine}&limit=2&continue={token}")).json)

    assert list(map(names, pages)) == [["a", "b"], ["c", "d"], ["e"]]
    assert pages[-1]["items"][0]["data"] == {"state": "old"}
    assert len({page["metadata"]["resourceVersion"] for page in pages}) == 1


async def test_only_a_list_without_selectors_counts_what_remains(http, kube):
    secrets = f"/api/v1/namespaces/{kube.namespace}/secrets"
    for name in "abc":
        await http("POST", secrets, labelled(name))

    assert (await http.get(f"{secrets}?limit=1")).json["metadata"]["remainingItemCount"] == 2
    assert "remainingItemCount" not in (await http.get(f"{secrets}?limit=1&labelSelector=mine")).json["metadata"]


async def test_a_version_is_exact_or_a_lower_bound(http, maps, mine):
    version = (await http.get(mine)).json["metadata"]["resourceVersion"]
    await http("DELETE", f"{maps}/a")
    now = (await http.get(mine)).json["metadata"]["resourceVersion"]

    for exact in ("resourceVersionMatch=Exact", "limit=9"):
        past = (await http.get(f"{mine}&resourceVersion={version}&{exact}")).json
        assert (names(past), past["metadata"]["resourceVersion"]) == (list("abcde"), version)
    later = (await http.get(f"{mine}&resourceVersion={now}&resourceVersionMatch=NotOlderThan")).json
    assert names(later) == list("bcde")


async def test_a_version_from_the_future_is_a_timeout(http, maps):
    answer = await http.get(f"{maps}?resourceVersion=999999999999")

    assert answer.outcome == (504, "Timeout")
    assert answer.causes == [(None, "ResourceVersionTooLarge")]


async def test_field_selectors(http, maps, mine):
    assert names((await http.get(f"{mine}&fieldSelector=metadata.name=b,metadata.name==b")).json) == ["b"]
    assert names((await http.get(f"{mine}&fieldSelector=metadata.name!=b")).json) == list("acde")
    assert (await http.get(f"{maps}?fieldSelector=data.state=old")).outcome == (400, "BadRequest")


async def test_options_that_cannot_be_read(http, maps):
    for query in ("limit=few", "resourceVersion=new", "continue=x", "labelSelector=a===", "fieldSelector=a"):
        assert (await http.get(f"{maps}?{query}")).outcome == (400, "BadRequest"), query


async def test_options_that_do_not_go_together(http, maps):
    forbidden = ("resourceVersionMatch", "FieldValueForbidden")
    for query, causes in {
        "resourceVersionMatch=Exact": [forbidden],
        "resourceVersionMatch=Exact&resourceVersion=0": [forbidden],
        "resourceVersionMatch=Near&sendInitialEvents=true": [
            forbidden,
            ("resourceVersionMatch", "FieldValueNotSupported"),
            ("sendInitialEvents", "FieldValueForbidden"),
        ],
    }.items():
        answer = await http.get(f"{maps}?{query}")
        assert (answer.code, answer.json["details"]["kind"], answer.causes) == (422, "ListOptions", causes)


async def test_tables_and_metadata_are_paged_too(http, mine):
    table = (await http.get(f"{mine}&limit=3", accept=TABLE)).json
    rest = (await http.get(f"{mine}&continue={table['metadata']['continue']}", accept=METADATA_LIST)).json

    assert [row["cells"][0] for row in table["rows"]] == list("abc")
    assert (rest["kind"], names(rest)) == ("PartialObjectMetadataList", ["d", "e"])
    assert rest["items"][0].keys() == {"kind", "apiVersion", "metadata"}


async def test_a_collection_is_deleted_by_its_selectors(http, mine):
    assert names((await http("DELETE", f"{mine}&dryRun=All")).json) == list("abcde")
    assert names((await http("DELETE", f"{mine}&fieldSelector=metadata.name!=c")).json) == list("abde")
    assert names((await http.get(mine)).json) == ["c"]
