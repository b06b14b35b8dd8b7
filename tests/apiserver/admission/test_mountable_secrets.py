"""A ServiceAccount may limit its pods to the Secrets that it lists. The messages are those of Kubernetes."""

import pytest

from minikube_py.api import ApiError, Forbidden, from_dict
from minikube_py.api.types.core_v1 import Pod, ServiceAccount
from tests.support.samples import pod

ACCOUNT = {
    "metadata": {"name": "app", "annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}},
    "secrets": [{"name": "listed"}],
    "imagePullSecrets": [{"name": "listed"}],
}


def using(name):
    key = {"name": "E", "valueFrom": {"secretKeyRef": {"name": name, "key": "k"}}}
    return {
        "volume with secret.secretName": {"volumes": [{"name": "v", "secret": {"secretName": name}}]},
        "imagePullSecrets[0].name": {"imagePullSecrets": [{"name": name}]},
        "container z with envVar E referencing secret.secretName": {
            "containers": [{"name": "z", "image": "a", "env": [key]}]
        },
        "init container z with envFrom referencing secret.secretName": {
            "initContainers": [{"name": "z", "image": "a", "envFrom": [{"secretRef": {"name": name}}]}]
        },
    }


@pytest.mark.parametrize("use", using(""))
async def test_only_a_listed_secret_may_be_used(client, use):
    await client.create(from_dict(ServiceAccount, ACCOUNT))
    with pytest.raises(Forbidden) as refusal:
        await client.create(pod(serviceAccountName="app", **using("other")[use]))

    assert f'forbidden: {use}="other" is not allowed because service account app does not' in refusal.value.message
    await client.create(pod(serviceAccountName="app", **using("listed")[use]))


async def test_an_ephemeral_container_needs_its_account_and_keeps_to_its_secrets(client):
    def add(secret):
        container = {"name": secret, "image": "a", "envFrom": [{"secretRef": {"name": secret}}]}
        patch = {"spec": {"ephemeralContainers": [container]}}
        return client.patch(Pod, made.metadata.name, patch, patch_type="strategic", subresource="ephemeralcontainers")

    await client.create(from_dict(ServiceAccount, ACCOUNT))
    made = await client.create(pod(serviceAccountName="app"))
    with pytest.raises(ApiError, match=r"^ephemeral container other with envFrom referencing secret"):
        await add("other")
    await add("listed")
    await client.delete(ServiceAccount, "app")
    with pytest.raises(Forbidden, match="error looking up service account default/app"):
        await add("listed")
