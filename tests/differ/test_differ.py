"""A short run of each generator shows no difference, and the comparison does find one that is planted."""

from random import Random

import pytest

from minikube_py.api.meta import validation
from minikube_py.apiserver.kinds.coordination import Leases
from minikube_py.apiserver.patch import managed_fields
from tests.differ.departures import DEPARTURES
from tests.differ.generators import GENERATORS
from tests.differ.runner import Runner
from tests.differ.sides import both_sides

REQUESTS = 4000


@pytest.fixture
async def compare(real_api_server):
    async def run(generator, requests, only=""):
        async with (
            both_sides(real_api_server.kubeconfig) as (ours, theirs, _),
            GENERATORS[generator].generating(Random(0), only) as cases,
        ):
            await (runner := Runner(ours, theirs)).run(cases, requests)
            assert runner.requests >= requests and runner.accepted > requests // 10
            return await runner.report(5)

    return run


@pytest.mark.parametrize("generator", GENERATORS)
async def test_a_short_run_shows_no_difference(compare, generator):
    share = GENERATORS[generator].SHARE / sum(each.SHARE for each in GENERATORS.values())
    findings = await compare(generator, int(REQUESTS * share))
    assert not findings, "\n\n".join(map(str, findings))


async def test_a_missing_check_is_found_and_shrunk(compare, monkeypatch):
    monkeypatch.setattr(Leases, "validate", lambda self, lease: ())
    worst, *_ = await compare("fields", 60, r"leases create .spec.lease")
    assert worst.difference.signature.startswith("mkp accepts: 422 spec.lease")
    assert [len(step.body["spec"]) for step in worst.case.steps] == [1]


async def test_a_wrong_cause_is_found(compare, monkeypatch):
    monkeypatch.setattr(Leases, "validate", lambda self, lease: [validation.required("spec")])
    assert {"mkp refuses", "causes"} <= {
        each.difference.aspect for each in await compare("fields", 60, "leases create .spec.lease")
    }


async def test_wrong_ownership_is_found(compare, monkeypatch):
    monkeypatch.setattr(managed_fields, "difference", lambda one, other: one)
    assert any("managedFields" in each.difference.signature for each in await compare("sequences", 200, "ConfigMap"))


def test_the_known_departures_are_those_of_the_manual(pytestconfig):
    page = (pytestconfig.rootpath / "docs/compatibility.md").read_text()
    section = page.partition("## Answers\n")[2].partition("\n## ")[0]
    assert {line[2:] for line in section.splitlines() if line.startswith("- ")} == {each.says for each in DEPARTURES}
