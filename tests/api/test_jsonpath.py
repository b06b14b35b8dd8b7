import pytest
from hypothesis import given
from hypothesis import strategies as st

from minikube_py.api.encoding.jsonpath import Template

DOCUMENT = {
    "kind": "List",
    "labels": {"a.b/c": "dotted"},
    "items": [{"name": "a", "size": 1, "on": True}, {"name": "b}", "size": 2}, {"name": "c", "size": 3}],
}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("is {.kind}, {kind}, {$.kind}", "is List, List, List"),
        ("{.missing.too}", ""),
        (r"{.labels.a\.b/c} {.labels['a.b/c']} {.labels.*}", "dotted dotted dotted"),
        ("{.items[*].size}", "1 2 3"),
        ("{.items[0].on} {.items[-1].name} {.items[-2].size}", "true c 2"),
        ("{.items[3]}{.items[-4]}", ""),
        ("{.items[1:].size}|{.items[::2].size}|{.items[-9:].size}", "2 3|1 3|1 2 3"),
        ("{..size}", "1 2 3"),
        ('{.items[?(@.name=="b}")].size}', "2"),
        ("{.items[?(@.size >= 2)].size} {.items[?(@.on)].name}", "2 3 a"),
        ("{.items[?(@.name > 1)]}", ""),
        ("{.items[2]}", '{"name":"c","size":3}'),
        (r'{range .items[:2]}{.size}:{$.kind}{"\n"}{end}', "1:List\n2:List\n"),
    ],
)
def test_templates(template, text):
    assert Template(template).render(DOCUMENT) == text


@pytest.mark.parametrize("template", ["{.a", "{.a[}", "{.a[0,1]}", "{end}", "{.a[?(@.b==c)]}", "{range .a}" * 50])
def test_a_bad_template_is_refused(template):
    with pytest.raises(ValueError, match="JSONPath"):
        Template(template)


@given(st.lists(st.sampled_from([*"{}.[]*?()@$:-1'\"\\ <", "==", "items", "size", "range ", "end"])).map("".join))
def test_any_expression_is_rendered_or_refused_in_words(text):
    try:
        template = Template(f"{{{text}}}")
    except ValueError as error:
        assert "JSONPath" in str(error)
    else:
        assert isinstance(template.render(DOCUMENT), str)
