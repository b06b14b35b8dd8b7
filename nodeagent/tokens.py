"""A pod's ServiceAccount tokens."""

from minikube_py.api.types.authentication_v1 import BoundObjectReference, TokenRequestSpec
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client
from minikube_py.client.client import request_token
from minikube_py.runtime import Clock

LIFETIME_SECONDS = 3607
_RENEWED_AFTER = 0.8  # The share of a token's lifetime after which it is renewed.


class Tokens:
    """Requests and renews a pod's ServiceAccount tokens. They are bound to the pod, and invalid once it is gone."""

    def __init__(self, client: Client, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self._held: dict[tuple[str, int], tuple[str, float]] = {}

    async def fresh(self, pod: Pod, audience: str = "", seconds: int = LIFETIME_SECONDS) -> str:
        token, renew_at = self._held.get((audience, seconds), ("", 0.0))
        if (now := self._clock.now()) >= renew_at:
            token = await self._request(pod, audience, seconds)
            self._held[audience, seconds] = token, now + _RENEWED_AFTER * seconds
        return token

    async def _request(self, pod: Pod, audience: str, seconds: int) -> str:
        meta = pod.metadata
        spec = TokenRequestSpec(
            audiences=(audience,) if audience else (),
            expiration_seconds=seconds,
            bound_object_ref=BoundObjectReference(api_version="v1", kind="Pod", name=meta.name, uid=meta.uid),
        )
        return await request_token(self._client, meta.namespace, pod.spec.service_account_name or "default", spec)
