"""Texts with a syntax of their own. Each verdict is that of Kubernetes."""

import pytest

from minikube_py.api.meta.formats import has_format
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.times import Time, duration_nanos, parse_duration
from minikube_py.api.meta.urls import parse_url


@pytest.mark.parametrize(
    ("name", "text", "is_valid"),
    [
        ("uri", "https://[fe80::1%25e0]:8/", True),
        ("uri", "https://[example.com]/", False),
        ("uri", "https://[192.0.2.1]/", False),
        ("uri", "https://[fe80::1%25%e0]/", False),
        ("uri", "https://a b@example.com/", False),
        ("uri", "a/b", False),
        ("email", '"a b"@c (d)', True),
        ("email", "a@[192.0.2.1]", True),
        ("email", "a@[192.0.7]", False),
        ("duration", "3 days", True),
        ("date-time", "2024-12-31T03:04:05+01:00T", True),
    ],
)
def test_formats(name, text, is_valid):
    assert has_format(text, name) == is_valid


def test_a_uri_may_be_long():
    assert has_format(f"data:image/png;base64,{'A' * 100_000}", "uri")


def test_what_precedes_an_ipv6_address_is_dropped():
    url = parse_url("HTTPS://jo@ x[::1]:8/a%20b?c#d%21")
    assert (url.scheme, url.user, url.host, url.hostname, url.port) == ("https", "jo", "[::1]:8", "::1", "8")
    assert (url.path, url.query, url.fragment) == ("/a%20b", "c", "d!")


def test_a_duration_may_have_a_sign_but_a_users_span_may_not():
    assert duration_nanos("-1.5h30ns") == -5400_000_000_030
    with pytest.raises(ValueError, match="write it like"):
        parse_duration("-1h")
    with pytest.raises(ValueError, match="292 years"):
        duration_nanos("1h2562047h")


def test_a_time_may_have_a_short_hour_and_a_decimal_comma():
    assert Time("2024-02-29T2:30:00,5+01:00") == "2024-02-29T01:30:00Z"


@pytest.mark.parametrize(
    ("text", "why"),
    [("12\t", "must match"), ("E-525", "numeric part"), ("Ei", "numeric part"), ("9" * 10_000, "too many digits")],
    ids=lambda each: each[:9],
)
def test_why_a_text_is_no_quantity(text, why):
    with pytest.raises(ValueError, match=why):
        Quantity(text)
