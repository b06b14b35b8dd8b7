import json

import pytest

from tests.support.custom import TEXT, WHOLE, definition, fields, version, widget


@pytest.fixture
def write(mkp, tmp_path):
    """Fills a folder with an object and, after it, its definition."""
    group = f"{mkp.namespace}.example.com"

    def files(spec, **more_fields):
        columns = [{"name": "Size", "type": "integer", "jsonPath": ".spec.size"}]
        schema = fields(size=WHOLE | {"maximum": 5, "default": 1}, **more_fields)
        made = definition(version(schema, additionalPrinterColumns=columns), group=group, names={"shortNames": ["wd"]})
        (tmp_path / "a.json").write_text(json.dumps(widget(spec, api_version=f"{group}/v1")))
        (tmp_path / "b.json").write_text(json.dumps(made))

    yield files
    mkp("delete", "-f", tmp_path, "--ignore-not-found")


def outcomes(output):
    return [line.split(" ", 1)[1] for line in output.splitlines()]


def test_a_definition_and_its_objects_are_applied_in_one_go(mkp, write, tmp_path):
    write({})
    assert outcomes(mkp("apply", "-f", tmp_path, "--dry-run")) == ["created (dry run)"] * 2
    assert "+  size: 1" in mkp.run("diff", "-f", tmp_path).stdout
    assert outcomes(mkp("apply", "-f", tmp_path, "--wait")) == ["created"] * 2
    assert outcomes(mkp("apply", "-f", tmp_path)) == ["unchanged"] * 2
    assert mkp("get", "wd").split() == ["NAME", "SIZE", "a", "1"]
    assert "size" in mkp("describe", "wd/a").lower()
    assert "Widget/a" in mkp("tree", "wd/a")
    assert "met" in mkp("wait", "wd/a", "--for=jsonpath={.spec.size}=1")

    write({"color": "red"}, color=TEXT)
    assert "+  color: red" in mkp.run("diff", "-f", tmp_path).stdout
    assert outcomes(mkp("apply", "-f", tmp_path)) == ["configured"] * 2


def test_an_object_is_checked_against_a_definition_that_is_yet_to_be_made(mkp, write, tmp_path):
    write({"size": 9, "typo": 1})
    complaint = mkp.fails("apply", "-f", tmp_path)
    assert "a.json:1: Widget/a: spec.typo: unknown field" in complaint
    assert "spec.size in body should be less than or equal to 5" in complaint
    assert mkp.namespace not in mkp("get", "crds", "-o", "name")
