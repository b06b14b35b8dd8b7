import json

import pytest
import yaml as pyyaml
from hypothesis import given
from hypothesis import strategies as st

from minikube_py.api.encoding.yaml import MAX_DEPTH, YamlError, dump, load_all, load_documents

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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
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


@pytest.mark.parametrize("between", ["", " ", "\n", "\n---\n"])
def test_json_objects_follow_one_another_and_keep_their_lines(between):
    first, second = load_documents(f'{{"a": "}}{{"}}{between}{{\n"b": 2}}'.encode())
    assert (first.value, second.value) == ({"a": "}{"}, {"b": 2})
    assert second.place.find(("b",)).line == 2 + between.count("\n")


@given(st.text() | st.text(" \x7f\x85\u2028\ufeff\uffff\\u}{\N{ROCKET}"), st.booleans())
def test_a_string_in_json_means_what_it_means_to_json(text, escaped):
    assert load_all(json.dumps({"a": text}, ensure_ascii=escaped).encode()) == [{"a": text}]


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
        (b"a: b?\nc: [d, 'e?', {f: http://g/?h}]", 2, "has a ?, so within [ ] or { } it needs quotes"),
        (b"a:\n\tb: 1", 2, "a tab is used to indent"),
        (b"a:\n  b: 1\n\tc: 1", 3, "a tab is used to indent"),
        (b"a: 1\nb: 'open\nc: 2\n", 4, "quoted scalar from line 2"),
        (b"a: 1\nb: caf\xe9 x\n", 2, "0xE9 is not UTF-8; save the file as UTF-8"),
        (b"a:\xc2\xa01\nb: 2", 1, "no-break space"),
        (b"```yaml\na: 1\n```", 1, "Markdown fence"),
        (b'// note\n{\n"a": 1}', 1, "does not start a comment"),
        (b'{\n\t"a": 1\n\t"b": 2}', 3, "expected ',' or '}'"),
        (b'{\n"a": "b" // note\n}', 2, "does not start a comment"),
        (b"a: 1\n\x1b[36mb: 2", 2, "save the text without colours"),
        (b"kind: A\nkind: B", 2, "is a --- missing"),
        (b"a: 1\n----\nb: 2", 2, "separated by --- alone"),
        (b"a: 1\n<<<<<<< HEAD\nb: 2", 2, "merge conflict"),
        (b"cat <<EOF | kubectl apply -f -\na: 1", 1, "shell command"),
        (b"<!DOCTYPE html>\n<style>a: b</style>", 1, "web page"),
        (b"{{- if .Values.a }}\na: 1", 1, "helm template"),
        ("a:\n  \N{EN DASH} b\n  c: 1".encode(), 2, "plain hyphen"),
        (b"a:\n  b:1\n  c: 2", 2, "the space after it"),
        (b"a: 1\nb:2\nc: 3", 2, "the space after it"),
        (b"a: 1\n  b: 2", 2, "indented more than line 1"),
        (b"a:\n  - b: 1\n  c: 2", 3, "does not line up with the block that starts on line 2"),
        (b'a: 1\nb: "x" y', 2, "put the whole value in quotes"),
        (b"a: */5 * * * *", 1, "must be in quotes"),
        (b'a: "C:\\Users"', 1, "backslash"),
        (b"make: |\n  all:\n  \ttrue\nb: c: d", 4, 'a value with ": " in it must be in quotes'),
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


def doubts_in(text):
    load_documents(text.encode(), warnings=(warnings := []))
    return warnings


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("a: 1\nb: \u201c1\u201d", 2, "typographic quote"),
        ("a: b\xa0", 1, "no-break space (U+00A0)"),
        ("a: b\xa0# note", 1, "no-break space"),
        ("a: |\n  b:\n  \xa0\xa0c: 1", 1, "no-break space"),
        ("a: b\u200bc", 1, "zero width space"),
        ('a: "b:{{ .Values.tag }}"', 1, "template"),
        ("a: !hunter2", 1, "is a tag"),
        ("a: &hunter2", 1, "is an anchor"),
        ("a: #hunter2", 1, "is a comment"),
        ("a:\n- b\n  - c", 3, "continues the text on line 2"),
        ("a: 1\non: b", 2, 'the key on is read as "true"'),
        ("1.10: b", 1, 'the key 1.10 is read as "1.1"'),
    ],
)
def test_valid_yaml_that_is_hardly_meant_is_doubted(text, line, problem):
    [warning] = doubts_in(text)
    assert (warning.line, problem in warning.problem, "hunter2" in warning.problem) == (line, True, False)


def test_what_is_meant_is_not_doubted():
    prose = "a: he said \u201cno\u201d, 10\xa0km\n  away\nb: '\u201cx\u201d'\n'on': # none\n80: &x !!str 1\n"
    assert doubts_in(prose + "c: '{{ $labels.pod }}'\nd: |\n  {{ .Values.a }}\n  - e\n") == []
    assert doubts_in(dump({"\xa0a": "\u201cx\u201d", "on": "!b", "c": "d\u200b"})) == []


@pytest.mark.parametrize("start", ["description: one or", "- description: one or", "description:\n    one or"])
def test_wrapped_text_may_go_on_with_a_hyphen(start):
    assert doubts_in(f"{start}\n    - if you like - two\n") == []


def test_indenting_with_no_break_spaces_is_refused():
    with pytest.raises(YamlError, match="line 2: the no-break space"):
        doubts_in("a:\n\xa0\xa0b: 1")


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
