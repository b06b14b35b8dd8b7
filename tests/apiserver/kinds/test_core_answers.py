"""Defaults, refusals, warnings and columns, against the answers that Kubernetes gave."""

from pathlib import Path

import pytest
import yaml

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import Invalid
from tests.support.samples import namespace

FILES = sorted(Path(__file__).parent.glob("*_answers.yaml"))
CASES = [case for file in FILES for case in yaml.load(file.read_bytes(), yaml.CSafeLoader)]


async def refusal(sending):
    with pytest.raises(Invalid) as refused:
        await sending
    return sorted({str(cause).partition(" must consist")[0] for cause in refused.value.causes})


@pytest.mark.parametrize("case", CASES, ids=[case["resource"] for case in CASES])
async def test_the_answer_is_that_of_kubernetes(server, client, case):
    versions = [each.resource for each in server.catalog if each.resource.full_name == case["resource"]]
    resource = next(each for each in versions if each.api_version.endswith(case.get("version", "")))
    metadata = {"name": "sample"} | case["sent"].get("metadata", {})
    await client.create(namespace("shop"))

    def send(verb, **options):
        return client.send(resource.request(verb, namespace="shop" if resource.namespaced else "", **options))

    creating = send("create", body=encode(case["sent"] | {"metadata": metadata}))
    if "refused" in case:
        assert await refusal(creating) == case["refused"]
        return
    created = await creating
    assert list(created.warnings) == case.get("warnings", [])
    for field, value in case.get("filled", {}).items():
        stored = created.json()[field]
        assert ({name: stored[name] for name in value} if field == "spec" else stored) == value

    table = (await send("get", name=metadata["name"], view="table")).json()
    row = dict(zip((column["name"] for column in table["columnDefinitions"]), table["rows"][0]["cells"], strict=True))
    assert case.get("row", {}).items() <= row.items()

    for each in case.get("patches", ()):
        how = {"patch_type": "merge", "subresource": "status" if "status" in each["patch"] else ""}
        assert await refusal(send("patch", name=metadata["name"], body=encode(each["patch"]), **how)) == each["refused"]
