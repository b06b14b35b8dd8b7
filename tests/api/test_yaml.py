import json

import pytest
import yaml as pyyaml
from hypothesis import given
from hypothesis import strategies as st

from minikube_py.api.yaml import MAX_DEPTH, YamlError, dump, load_all, load_documents

# What `kubectl patch --local -o json` 1.34 makes of each.
SCALARS = {
    "on": True,
    "y": True,
    "N": False,
    "oN": "oN",
    "~": None,
    "0777": 511,
    "0o17": 15,
    "089": 89,
    "-0x1F": -31,
    "0b11": 3,
    "1_000": 1000,
    "1e3": 1000,
    "1.0": 1,
    ".5": 0.5,
    "1e999": "1e999",
    "1.2.3": "1.2.3",
    "2024-01-01": "2024-01-01",
    "=": "=",
    "1:30": "1:30",
    "'on'": "on",
    "!!str 1": "1",
    "!!int '1'": 1,
    "!!binary aGk=": "hi",
    "!Ref 1": "1",
    "{1: a, on: b, 1.5: c}": {"1": "a", "true": "b", "1.5": "c"},
    "{a: 1, <<: {a: 2, b: 2}, b: 3}": {"a": 2, "b": 3},
    "{<<: [{a: 1}, {a: 2, b: 2}]}": {"a": 1, "b": 2},
    "{'<<': 1}": {"<<": 1},
}


@pytest.mark.parametrize(("text", "meaning"), SCALARS.items())
def test_scalars_mean_what_they_mean_to_kubectl(text, meaning):
    [document] = load_all(f"value: {text}".encode())
    assert document["value"] == meaning
    assert type(document["value"]) is type(meaning)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it(encoding):
    text = "# note\r\n---\r\n---\r\na: é\r\nb: |\r\n  x\r\n---\r\n# nothing\r\n"
    assert load_all(text.encode(encoding)) == [{"a": "é", "b": "x\n"}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_encoding_changes_neither_what_is_read_nor_what_is_said(encoding):
    assert load_all('{"a": 1}\r\n{"b": 2}\r\n'.encode(encoding)) == [{"a": 1}, {"b": 2}]
    with pytest.raises(YamlError, match="line 2: a tab is used to indent"):
        load_all("a:\n\tb: 1\n".encode(encoding))


def test_files_with_byte_order_marks_can_be_joined():
    joined = "\ufeffa: 1\r\n---\r\n\ufeffb: 2\n\ufeff---\nc: 3\n"
    assert load_all(joined.encode()) == [{"a": 1}, {"b": 2}, {"c": 3}]


def test_json_is_yaml():
    value = {"emoji": "\N{ROCKET}", "its escape": "\\ud83d\\ude80", "numbers": [1.5e-7, -2], "none": None}
    assert load_all(json.dumps(value, indent="\t").encode()) == [value]
    assert load_all(f"{json.dumps(value)}\n{json.dumps(value, indent=2)}".encode()) == [value, value]


def test_an_alias_is_a_copy():
    [document] = load_all(b"a: &shared {x: [1]}\nb: *shared")
    document["a"]["x"].append(2)
    assert document["b"] == {"x": [1]}


def test_places():
    _, second = load_documents(b"a: 1\n---\nspec:\n  items:\n  - x\n  - name: y\n    port: 1\n")
    assert second.place.line == 3
    assert second.place.find(("spec", "items", 1, "port")).line == 7
    assert second.place.find(("spec", "items", 1, "absent", "name")).line == 6


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
TOWER = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(MAX_DEPTH))


@pytest.mark.parametrize(
    ("data", "line", "problem"),
    [
        (b"a: 1\nb: 2\na: 3", 3, 'duplicate key "a" (first on line 1)'),
        (b"1: a\n'1': b", 2, 'duplicate key "1"'),
        (b"a:\n\tb: 1", 2, "a tab is used to indent"),
        (b"a:\n  b: 1\n\tc: 1", 3, "a tab is used to indent"),
        (b"a: 1\nb: 'open\nc: 2\n", 4, "quoted scalar from line 2"),
        (b"a: 1\nb: caf\xe9 x\n", 2, "not UTF-8"),
        (b"a:\xc2\xa01\nb: 2", 1, "no-break space"),
        (b"```yaml\na: 1\n```", 1, "Markdown fence"),
        (b'// note\n{\n"a": 1}', 1, "does not start a comment"),
        (b'{\n\t"a": 1\n\t"b": 2}', 3, "expected ',' or '}'"),
        (b"make: |\n  all:\n  \ttrue\nb: c: d", 4, "mapping values are not allowed"),
        (b"a: .inf", 1, "not a number that JSON can hold"),
        (b"a: !!int x", 1, "is not a !!int"),
        (b"a: {{ .Values.a }}", 1, "template"),
        (b"a: &a [*a]", 1, "no complete anchor"),
        (b"<<: 1", 1, "takes a mapping"),
        pytest.param(b"[" * 100_000, 1, "levels deep", id="deep"),
        pytest.param(TOWER.encode(), MAX_DEPTH + 1, "levels deep", id="deep through aliases"),
        pytest.param(BOMB.encode(), 7, "aliases expand", id="alias bomb"),
    ],
)
def test_refusals(data, line, problem):
    with pytest.raises(YamlError) as refusal:
        load_all(data)
    assert problem in refusal.value.problem
    assert refusal.value.line == line


texts = st.text() | st.sampled_from([*SCALARS, "<<", ".inf", "a\n", " a\n\nb \n\n"]) | st.text("01._e+-xo:\n ")
scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e300, 1e300) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=10)


@given(st.dictionaries(texts, values))
def test_dump_round_trips(value):
    assert load_all(dump(value).encode()) == [value]
    assert pyyaml.safe_load(dump(value)) == value


def test_dump_looks_like_kubectls():
    shared = {"b": "y", "a": "two\nlines\n"}
    assert dump({"items": [shared, shared]}) == "items:\n" + '- a: |\n    two\n    lines\n  b: "y"\n' * 2
