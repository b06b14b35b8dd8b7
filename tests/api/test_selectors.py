from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minikube_py.api import BadRequest, Selector
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.api.types.meta_v1 import LabelSelector, LabelSelectorRequirement
from minikube_py.client import connect
from tests.support.samples import config_map, names, namespace

keys = st.sampled_from(["app", "tier", "example.com/in"])
values = st.sampled_from(["", "web", "db", "1"])
labels = st.dictionaries(keys, values)
expressions = st.builds(
    LabelSelectorRequirement,
    key=keys,
    operator=st.sampled_from(["In", "NotIn"]),
    values=st.lists(values, min_size=1, max_size=3).map(tuple),
) | st.builds(LabelSelectorRequirement, key=keys, operator=st.sampled_from(["Exists", "DoesNotExist"]))
specs = st.builds(LabelSelector, match_labels=labels, match_expressions=st.lists(expressions, max_size=3).map(tuple))


@given(labels, labels)
def test_a_map_selects_its_supersets(wanted, present):
    assert Selector.of(wanted).matches(present) == (wanted.items() <= present.items())


@given(specs, labels)
def test_a_selector_and_its_text_agree(spec, present):
    selector = Selector.of(spec)
    assert Selector.parse(str(selector)).matches(present) == selector.matches(present)


@given(keys, values, labels)
def test_each_operator_has_an_opposite(key, value, present):
    for one, other in [
        (f"{key}={value}", f"{key}!={value}"),
        (f"{key} in ({value})", f"{key} notin ({value})"),
        (key, f"!{key}"),
    ]:
        assert Selector.parse(one).matches(present) != Selector.parse(other).matches(present)


@given(st.text("a,=\\!"))
def test_a_field_value_can_hold_anything_once_escaped(value):
    escaped = value.translate({ord(special): f"\\{special}" for special in "\\,="})
    selector = Selector.parse_fields(f"spec.a={escaped},spec.b!=x")
    assert selector.matches({"spec.a": value})
    assert not selector.matches({"spec.a": f"{value}a"})


def test_a_missing_selector_matches_nothing_and_an_empty_one_everything():
    assert not Selector.of(None).matches({})
    assert Selector.of(LabelSelector()).matches({"app": "web"})


def label_selectors(random):
    """Sound ones, and as many with a word dropped or added."""
    terms = [
        "a",
        "! a",
        "a = 1",
        "a == x",
        "b != x",
        "b =",
        "a in ( 1 , x )",
        "b notin ( x , )",
        "a > 1",
        "a < 5",
        "a in ( )",
    ]
    for _ in range(250):
        words = " , ".join(random.sample(terms, random.randint(1, 2))).split()
        yield " ".join(words)
        at = random.randrange(len(words))
        words[at : at + random.randint(0, 1)] = random.choice([[], [random.choice([*"a1,!=()-", "in"])]])
        yield random.choice([" ", ""]).join(words)


def field_selectors(random):
    words = ["metadata.name", "metadata.name=", "metadata.name!=", "=", "==", "!=", ",", "m0", "m1", "\\", " "]
    return ("".join(random.choices(words, k=random.randint(1, 4))) for _ in range(300))


@pytest.mark.parametrize(
    ("option", "generate"), [("label_selector", label_selectors), ("field_selector", field_selectors)]
)
async def test_selectors_pick_and_refuse_as_in_kubernetes(real_api_server, client, option, generate):
    async def answers(client):
        await client.create(namespace(home := option.replace("_", "-")))
        for number, present in enumerate([{}, {"a": "1"}, {"a": "3", "b": "x"}, {"a": "x", "b": ""}, {"a": ""}]):
            await client.create(config_map(f"m{number}", namespace=home, labels=present))
        found = {}
        for text in set(generate(Random(0))):
            try:
                found[text] = names(await client.list(ConfigMap, home, **{option: text}))
            except BadRequest:
                found[text] = "refused"
        return found

    async with connect(real_api_server.kubeconfig) as real:
        assert await answers(client) == await answers(real)
