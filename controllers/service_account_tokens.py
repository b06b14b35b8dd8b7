"""The token controller: it fills in Secrets that ask for a ServiceAccount's token, and deletes them with it."""

from minikube_py.api import Key, Object, replace, with_metadata
from minikube_py.api.meta.annotations import ACCOUNT_NAME, ACCOUNT_UID
from minikube_py.api.rules.secrets import TOKEN_TYPE
from minikube_py.api.types.authentication_v1 import BoundObjectReference, TokenRequestSpec
from minikube_py.api.types.core_v1 import Secret, ServiceAccount
from minikube_py.client.client import request_token
from minikube_py.runtime import Manager, save_changes

from .shared.base import Loop

# Asks mkp for a token with the claims of a Secret's. Any other API server gives a bound one, which must last.
_LEGACY = {"legacy": "true"}
_LIFETIME_SECONDS = 100 * 365 * 24 * 3600


class TokenController(Loop):
    def __init__(self, manager: Manager, root_ca: str) -> None:
        super().__init__(manager, "serviceaccount-token-controller")
        self._root_ca = root_ca
        self._secrets = manager.metadata_informer(Secret.RESOURCE)  # Few are tokens, and the rest may be large.
        by_account = self._secrets.index(_account_of)
        controller = manager.controller(self.name, self.reconcile)
        controller.watch(self._secrets, lambda secret: [secret.key] if _account_of(secret) else ())
        controller.watch(manager.informer(ServiceAccount), lambda it: [each.key for each in by_account[it.key]])

    async def reconcile(self, key: Key) -> None:
        secret = await self.client.find(Secret, key.name, key.namespace)
        if secret is None or secret.type != TOKEN_TYPE or secret.is_deleting:
            return
        annotations = secret.metadata.annotations
        account = await self.client.find(ServiceAccount, annotations[ACCOUNT_NAME], key.namespace)
        if account is None or annotations.get(ACCOUNT_UID, "") not in ("", account.metadata.uid):
            version = secret.metadata.resource_version
            await self.client.delete(Secret, key.name, key.namespace, resource_version=version, missing_ok=True)
        elif not secret.immutable:
            data = secret.data | {
                "ca.crt": self._root_ca.encode(),
                "namespace": secret.data.get("namespace") or key.namespace.encode(),
                "token": secret.data.get("token") or await self._new_token(account, secret),
            }
            filled = with_metadata(
                replace(secret, data=data), annotations=annotations | {ACCOUNT_UID: account.metadata.uid}
            )
            await save_changes(self.client, secret, filled, guarded=True)

    async def _new_token(self, account: ServiceAccount, secret: Secret) -> bytes:
        """Requests a token from the API server, so that the signing key stays there."""
        bound_to = BoundObjectReference(
            api_version="v1", kind="Secret", name=secret.metadata.name, uid=secret.metadata.uid
        )
        spec = TokenRequestSpec(expiration_seconds=_LIFETIME_SECONDS, bound_object_ref=bound_to)
        return (await request_token(self.client, *account.key, spec, parameters=_LEGACY)).encode()


def _account_of(secret: Object) -> list[Key]:
    name = secret.metadata.annotations.get(ACCOUNT_NAME)
    return [Key(secret.metadata.namespace, name)] if name else []
