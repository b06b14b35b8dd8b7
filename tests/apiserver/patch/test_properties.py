"""Laws that each patch type keeps, on seeded random documents."""

from copy import deepcopy

from hypothesis import given
from hypothesis import strategies as st

from minikube_py.api.encoding.schema import schema_named
from minikube_py.api.types.core_v1 import Pod
from minikube_py.apiserver.patch.json_patch import json_patch, merge_patch
from minikube_py.apiserver.patch.strategic import strategic_patch

CONTAINER = schema_named(Pod.SCHEMA).child("spec").child("containers").items

keys = st.sampled_from(["a", "b", "a/b", "~1", "0", "-"])
values = st.recursive(
    st.integers(0, 2) | st.text("ab", max_size=1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
documents = st.dictionaries(keys, values, max_size=4)
variables = st.lists(
    st.fixed_dictionaries({"name": st.sampled_from("ABCDE"), "value": st.sampled_from("12")}),
    unique_by=lambda each: each["name"],
)


def pointer(key):
    return "/" + key.replace("~", "~0").replace("/", "~1")


def operations_between(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"op": "remove", "path": path + pointer(key)} for key in old if key not in new)
        for key, value in new.items():
            if key in old:
                yield from operations_between(old[key], value, path + pointer(key))
            else:
                yield {"op": "add", "path": path + pointer(key), "value": value}
    elif isinstance(old, list) and isinstance(new, list):
        yield from ({"op": "add", "path": f"{path}/-", "value": each} for each in new)
        yield from ({"op": "remove", "path": f"{path}/0"} for _ in old)
    else:
        yield {"op": "test", "path": path, "value": old}
        yield {"op": "replace", "path": path, "value": new}


def merge_between(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return dict.fromkeys(old) | {key: merge_between(old.get(key), value) for key, value in new.items()}


def strategic(live, patch):
    return strategic_patch(deepcopy(live), deepcopy(patch), CONTAINER)


def by_name(env):
    return {each["name"]: each["value"] for each in env}


@given(documents, documents)
def test_a_json_patch_of_the_differences_gives_the_new_document(old, new):
    assert json_patch(deepcopy(old), deepcopy(list(operations_between(old, new)))) == new


@given(documents, keys, documents)
def test_a_copy_is_its_own_and_a_move_can_be_undone(document, key, value):
    document, path = document | {key: value}, pointer(key)
    operations = [
        {"op": "copy", "from": path, "path": "/copy"},
        {"op": "add", "path": "/copy/new", "value": 1},
        {"op": "move", "from": path, "path": "/away"},
        {"op": "move", "from": "/away", "path": path},
    ]
    assert json_patch(deepcopy(document), operations) == document | {"copy": value | {"new": 1}}


@given(documents, documents)
def test_a_merge_patch_of_the_differences_gives_the_new_document_however_often_it_is_sent(old, new):
    patch = merge_between(old, new)
    assert merge_patch(old, patch) == new
    assert merge_patch(new, patch) == new


@given(documents, documents)
def test_without_keyed_lists_a_strategic_patch_is_a_merge_patch(old, new):
    assert strategic(old, merge_between(old, new)) == new


@given(variables, variables)
def test_a_strategic_patch_keeps_the_items_that_it_does_not_name_and_their_order(old, sent):
    merged = strategic({"env": old}, {"env": sent})
    assert by_name(merged["env"]) == by_name(old) | by_name(sent)
    assert [each for each in merged["env"] if each["name"] not in by_name(sent)] == [
        each for each in old if each["name"] not in by_name(sent)
    ]
    assert strategic(merged, {"env": sent}) == merged


@given(variables, variables)
def test_a_strategic_patch_of_the_differences_gives_the_new_list(old, new):
    deletions = [{"name": name, "$patch": "delete"} for name in by_name(old) if name not in by_name(new)]
    patch = {
        "env": [each for each in new if each not in old] + deletions,
        "$setElementOrder/env": [{"name": name} for name in by_name(new)],
    }
    assert strategic({"env": old}, patch) == {"env": new}
