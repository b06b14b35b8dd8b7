"""ServiceAccounts."""

from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.types.core_v1 import ObjectReference, ServiceAccount
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.token_requests import IssueToken
from minikube_py.apiserver.registry.strategy import Strategy

_ENFORCES_SECRETS = "kubernetes.io/enforce-mountable-secrets"


class ServiceAccounts(Strategy[ServiceAccount]):
    type = ServiceAccount
    columns = (Column("Secrets", lambda account, _: len(account.secrets)), AGE)
    subresources = (IssueToken(),)
    returns_deleted_object = True

    def default(self, account: ServiceAccount) -> ServiceAccount:
        """A secret can only be in the account's own namespace, so only its name is kept."""
        return replace(account, secrets=tuple(ObjectReference(name=each.name) for each in account.secrets))

    def warnings(self, account: ServiceAccount) -> Sequence[str]:
        if _ENFORCES_SECRETS not in account.metadata.annotations:
            return ()
        advice = "prefer separate namespaces to isolate access to mounted secrets"
        return [f"metadata.annotations[{_ENFORCES_SECRETS}]: deprecated in v1.32+; {advice}"]
