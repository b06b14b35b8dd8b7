"""A Secret's values stay hidden wherever its annotations repeat them."""

import json
from base64 import b64encode
from urllib.parse import quote

import pytest

from minikube_py.api.rules.secrets import masked_pair
from minikube_py.explain.describe import others

VALUE = 'hunter2 "é"/x'


def encoded(text):
    return b64encode(text.encode()).decode()


def secret(value, note):
    metadata = {"name": "login", "annotations": {"note": note, "owner": "team-payments"}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"password": encoded(value)}}


@pytest.mark.parametrize(
    ("value", "note"),
    [
        (VALUE, VALUE),
        (VALUE, f"password={VALUE};"),
        (VALUE + "\n", f"it is {VALUE}"),
        (VALUE, f"password: {encoded(VALUE)}"),
        *((VALUE, encoded(f"{user}:{VALUE}@db")) for user in ("a", "ab", "abc")),
        (VALUE, json.dumps({"password": VALUE})),
        (VALUE, f"postgres://ann:{quote(VALUE, safe='')}@db"),
        ("BEGIN\nMIIEvQIBADANBg\nEND\n", "key: |\n  BEGIN\n  MIIEvQIBADANBg\n  END\n"),
        ("a", "pin=a"),
        ("a", "pin=YQ=="),
    ],
)
def test_an_annotation_that_repeats_a_value_is_masked_and_the_others_are_not(value, note):
    _, masked = masked_pair(None, secret(value, note))
    assert masked["metadata"]["annotations"] == {"note": "***", "owner": "team-payments"}
    assert "note: ***" in str(list(others.secret(secret(value, note))))


def test_a_value_of_the_other_state_is_masked_too_and_a_difference_still_shows():
    before, after = masked_pair(secret("first", "next: second"), secret("second", "was: first"))
    assert [each["metadata"]["annotations"]["note"] for each in (before, after)] == ["*** (before)", "*** (after)"]


def test_empty_values_mask_nothing():
    assert masked_pair(None, secret("\n", "a note"))[1]["metadata"]["annotations"]["note"] == "a note"
