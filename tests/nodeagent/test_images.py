"""Image names and pull policies."""

import pytest

from minikube_py.api.rules.images import image_name_error
from minikube_py.api.types.core_v1 import Pod
from tests.support.behaviors import pod_after, script, states
from tests.support.explaining import described, only_finding
from tests.support.samples import pod
from tests.support.workloads import create, delete, events_of

FORMAT = "invalid reference format"


def web(image="nginx:1.27", **fields):
    return pod(containers=[{"name": "web", "image": image, **fields}])


async def story(cluster, made):
    return [
        (each.reason, each.message) for each in await events_of(cluster, made) if each.source.component == "kubelet"
    ]


@pytest.mark.parametrize(
    ("image", "error"),
    [
        *(
            (each, "")
            for each in ("a", "localhost:5000/a/b_c:V1.0", "Shop/api", "[::1]:80/a", "a:1@sha256:" + "0" * 64)
        ),
        *(
            (each, FORMAT)
            for each in ("a:", "a::1", "/a", "a//b", ".ecr.io/a", "https://a.io/b", "a b", "a:1+2", "a@1")
        ),
        ("Nginx:1", f"{FORMAT}: repository name (library/Nginx) must be lowercase"),
        ("a.io/${IMAGE}", f"{FORMAT}: repository name (${{IMAGE}}) must be lowercase"),
        ("a" * 64, f"invalid repository name ({'a' * 64}), cannot specify 64-byte hexadecimal strings"),
        ("a.io/" + "z" * 256, "repository name must not be more than 255 characters"),
        ("a@sha256:" + "0" * 63, "invalid checksum digest length"),
        ("a@md5:" + "0" * 32, "unsupported digest algorithm"),
    ],
)
def test_the_syntax_of_a_name(image, error):
    assert image_name_error(image) == error


async def test_an_invalid_name_holds_the_container_until_it_is_changed(cluster):
    made = await create(cluster, web("nginx:"))

    message = f'Failed to apply default image tag "nginx:": couldn\'t parse image name "nginx:": {FORMAT}'
    assert made.status.phase == "Pending"
    assert f"State: Waiting Reason: InvalidImageName Message: {message}" in described(made)
    assert await story(cluster, made) == [("InspectFailed", message), ("Failed", "Error: InvalidImageName")]
    assert (await only_finding(cluster, made)).problem.endswith(f'has the invalid image name "nginx:": {FORMAT}')
    for image, state in (("nginx:1", "Running"), ("Nginx", "InvalidImageName"), ("nginx:1", "Running")):
        patch = {"spec": {"containers": [{"name": "web", "image": image}]}}
        await cluster.client.patch(Pod, "web", patch, patch_type="strategic")
        assert states(await pod_after(cluster, 0)) == [state]


async def test_an_image_that_is_never_pulled_is_present_and_takes_no_time(cluster):
    await script(cluster, pullTime="1h")

    made = await create(cluster, web(imagePullPolicy="Never"))

    assert states(made) == ["Running"]
    assert (await story(cluster, made))[0] == ("Pulled", 'Container image "nginx:1.27" already present on machine')


async def test_an_image_that_cannot_be_had_and_is_never_pulled(cluster):
    rule = await script(cluster, pullError=True)
    await create(cluster, web(imagePullPolicy="Never"))

    made = await pod_after(cluster, 60)

    message = 'Container image "nginx:1.27" is not present with pull policy of Never'
    assert f"Reason: ErrImageNeverPull Message: {message}" in described(made)
    assert await story(cluster, made) == [("ErrImageNeverPull", message), ("Failed", "Error: ErrImageNeverPull")]
    finding = await only_finding(cluster, made)
    assert "ErrImageNeverPull" in finding.problem and 'PodBehavior "rule"' in finding.remedy
    await delete(cluster, rule)
    assert states(await pod_after(cluster, 0)) == ["Running"]


@pytest.mark.parametrize(("policy", "pulls", "state"), [("Always", 2, "ErrImagePull"), ("IfNotPresent", 0, "Running")])
async def test_only_always_pulls_for_each_start(cluster, policy, pulls, state):
    await script(cluster, exit={"code": 1, "after": "10s", "times": 1})
    made = await create(cluster, web(imagePullPolicy=policy))
    await script(cluster, "registry-is-down", pullError=True)

    assert states(await pod_after(cluster, 10)) == [state]
    assert sum(each.count for each in await events_of(cluster, made, "Pulling")) == pulls
    [pulled] = await events_of(cluster, made, "Pulled")
    assert pulled.message.startswith("Successfully pulled" if pulls else "Container image")
