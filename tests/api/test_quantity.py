from decimal import Decimal
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minikube_py.api import BadRequest, Quantity, encode
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ResourceRequirements
from minikube_py.client import connect
from tests.support.samples import deployment_manifest

UNITS = {suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", "k", "M", "G"], -3)}
UNITS |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "e3": 1000, "E2": 100, "e-3": Fraction(1, 1000)}
numbers = st.decimals(-(10**6), 10**6, places=3).map(lambda number: f"{number:f}") | st.integers(0, 10**6).map(str)
spellings = st.tuples(numbers, st.sampled_from(list(UNITS)))


@pytest.mark.parametrize(
    ("given_as", "stored"),
    [(0.5, "500m"), (2.0, "2"), ("1000m", "1"), ("1.5Gi", "1536Mi"), ("1024Mi", "1Gi"), ("0.1n", "1n"), ("0Gi", "0")],
)
def test_spelling(given_as, stored):
    assert Quantity(given_as) == stored


@pytest.mark.parametrize(
    "bad",
    ["", "1 Gi", "1gi", "1K", "1.2.3", "\u0661", True, None, float("inf")],
    ids=lambda bad: repr(bad)[:9],
)
def test_what_is_no_quantity(bad):
    with pytest.raises(ValueError, match="quantities must match"):
        Quantity(bad)


@given(spellings)
def test_the_amount_is_kept_and_rounded_away_from_zero(spelling):
    exact = Fraction(Decimal(spelling[0])) * UNITS[spelling[1]] * 10**9
    nano = Quantity("".join(spelling)).nano
    assert abs(nano - exact) < 1
    assert abs(nano) >= abs(exact)


@given(st.integers(0, 10**15), st.booleans())
def test_thousandths_come_back(milli, binary):
    quantity = Quantity.from_milli(milli, binary=binary)
    assert (quantity.milli, quantity.value) == (milli, -(-milli // 1000))


async def stored_by(client, texts):
    """A volume's size limit takes any quantity, and is not rounded."""
    volumes = [{"name": f"v{number}", "emptyDir": {"sizeLimit": text}} for number, text in enumerate(texts)]
    manifest = deployment_manifest()
    manifest["spec"]["template"]["spec"]["volumes"] = volumes
    stored = (await client.send(client.request("create", Deployment, body=encode(manifest), dry_run=True))).json()
    limits = (each["emptyDir"]["sizeLimit"] for each in stored["spec"]["template"]["spec"]["volumes"])
    return dict(zip(texts, limits, strict=True))


async def test_spellings_are_those_of_kubernetes(real_api_server, client):
    random = Random(0)
    wholes = ["0", "1", "01", "+1", "12", "100", "999", "1000", "1024", "1536", "2048000", "123456789"]
    fractions = ["", "", "", ".", ".0", ".5", ".50", ".500", ".001", ".125", ".0001"]
    suffixes = ["", "n", "u", "m", "k", "M", "G", "T", "P", "Ki", "Mi", "Gi", "Ti", "Ei", "e0", "e2", "e3", "E6", "e-3"]
    texts = sorted({"".join(map(random.choice, (wholes, fractions, suffixes))) for _ in range(1500)})
    async with connect(real_api_server.kubeconfig) as real:
        assert await stored_by(client, texts) == await stored_by(real, texts)
        for bad in ("1K", "1e", "1mi", "--1", "1 m", "0x10"):
            for each in (client, real):
                with pytest.raises(BadRequest):
                    await stored_by(each, [bad])


@given(st.integers(1, 10**9))
def test_values_are_equivalent_when_their_amounts_are(amount):
    def holding(spelling):
        return (ResourceRequirements(limits={"memory": Quantity(spelling)}),)

    assert equivalent(holding(f"{amount}Ki"), holding(amount * 1024))
    assert not equivalent(holding(f"{amount}Ki"), holding(f"{amount}k"))


@pytest.mark.parametrize("huge", ["1000e999", "1" * 200 + ".5"])
def test_an_amount_that_could_not_be_read_back_is_refused(huge):
    with pytest.raises(ValueError, match="too many digits"):
        Quantity(huge)


def test_a_huge_sum_can_be_spelt():
    assert Quantity.from_milli(Quantity("1e900").milli + 1).milli == 10**199
