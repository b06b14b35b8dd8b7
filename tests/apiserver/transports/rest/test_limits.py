import json
from itertools import repeat

import pytest

from minikube_py.api.messages import MAX_DEPTH, MAX_REQUEST_BYTES
from minikube_py.api.meta.validation import MAX_CAUSES, gathered, required
from minikube_py.apiserver.encoding.request_body import MAX_VALUES
from minikube_py.apiserver.registry.registry import MAX_OBJECT_BYTES
from tests.support.rawhttp import JSON_PATCH, labelled

MAPS = "/api/v1/namespaces/default/configmaps"
REVISIONS = "/apis/apps/v1/namespaces/default/controllerrevisions"
YAML = "application/yaml"
ALIASES = "a0: &a0 [" + "x" * 1000 + "]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def holding(data):
    return labelled("a", revision=1, data=data)


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


@pytest.mark.parametrize(
    ("body", "content_type", "code", "words"),
    [
        pytest.param(holding({"a": "x" * MAX_OBJECT_BYTES}), None, 413, f"limit is {MAX_OBJECT_BYTES}", id="object"),
        pytest.param(holding({"a": [0] * (MAX_VALUES + 1)}), None, 413, "fields and items", id="items"),
        pytest.param(holding({"a": [nested(50)] * (MAX_VALUES // 49)}), None, 413, "fields and items", id="chains"),
        pytest.param(holding(nested(MAX_DEPTH)), None, 400, "100 levels", id="just too deep"),
        pytest.param(b"[" * 1_000_000, None, 400, "100 levels", id="deep JSON"),
        pytest.param(b"- " * 500_000, YAML, 400, "100 levels", id="deep YAML"),
        pytest.param(b"- a\n" * (MAX_VALUES + 1) + b"[", YAML, 413, "fields and items", id="wide YAML"),
        pytest.param(b"--- a\n" * (MAX_VALUES + 2), YAML, 413, "fields and items", id="many documents"),
        pytest.param(ALIASES.encode(), YAML, 400, "aliases expand", id="aliases"),
    ],
)
async def test_a_body_past_a_limit_is_refused_and_leaves_nothing(http, body, content_type, code, words):
    answer = await http("POST", REVISIONS, body, content_type=content_type)

    assert answer.code == code
    assert words in answer.json["message"]
    assert (await http.get(REVISIONS)).json["items"] == []


async def test_what_is_inside_a_string_is_not_structure(http):
    data = {"a": '[{,\\"' * (MAX_VALUES + 1), "b": nested(MAX_DEPTH - 2)}

    assert (await http("POST", REVISIONS, holding(data))).json["data"] == data


async def test_a_body_of_no_stated_length_is_cut_off_at_the_limit(http):
    async def chunks():
        for _ in range(4):
            yield b" " * 2**20

    answer = await http("POST", MAPS, chunks())

    assert answer.outcome == (413, "RequestEntityTooLarge")
    assert str(MAX_REQUEST_BYTES) in answer.json["message"]


async def test_copies_cannot_multiply_an_object(http):
    made = await http("POST", MAPS, labelled("a", data={"k": "x" * 1000}))
    doubling = [{"op": "copy", "from": "/data", "path": f"/data/k{n}"} for n in range(40)]

    answer = await http("PATCH", f"{MAPS}/a", doubling, content_type=JSON_PATCH)

    assert answer.code == 422
    assert "copies" in answer.json["message"]
    assert (await http.get(f"{MAPS}/a")).json == made.json


async def test_a_refusal_is_of_bounded_size(http):
    answer = await http("POST", MAPS, labelled("a", data={f"bad key {n}": "" for n in range(2 * MAX_CAUSES)}))

    assert len(answer.causes) == MAX_CAUSES


def test_checks_stop_at_the_last_cause_that_fits():
    assert len(gathered(repeat(required("a")))) == MAX_CAUSES


async def test_a_body_that_is_checked_on_a_thread_is_refused_like_any_other(http):
    pod = labelled("a", spec={"containers": [{}] * 30_000})

    answer = await http("POST", "/api/v1/namespaces/default/pods", pod)

    assert (answer.code, len(answer.causes)) == (422, MAX_CAUSES)
