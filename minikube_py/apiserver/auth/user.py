"""An authenticated caller."""

from msgspec import Struct
from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta.resources import Key

MASTERS = "system:masters"
AUTHENTICATED = "system:authenticated"
UNAUTHENTICATED = "system:unauthenticated"
CREDENTIAL_ID = "authentication.kubernetes.io/credential-id"

_ACCOUNT_PREFIX = "system:serviceaccount:"


class User(Struct, frozen=True, cache_hash=True):
    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def in_group(self, group: str) -> "User":
        return self if group in self.groups else replace(self, groups=(*self.groups, group))


ADMIN = User("admin", (MASTERS, AUTHENTICATED))
API_SERVER = User("system:apiserver", (MASTERS, AUTHENTICATED))
ANONYMOUS = User("system:anonymous", (UNAUTHENTICATED,))


def account_name(account: Key) -> str:
    """The user name of a ServiceAccount."""
    return f"{_ACCOUNT_PREFIX}{account.namespace}:{account.name}"


def account_groups(account: Key) -> tuple[str, ...]:
    return "system:serviceaccounts", f"system:serviceaccounts:{account.namespace}"


def account_of(user_name: str) -> Key | None:
    namespace, _, name = user_name.removeprefix(_ACCOUNT_PREFIX).partition(":")
    is_account = user_name.startswith(_ACCOUNT_PREFIX) and not (names.dns_label(namespace) or names.dns_subdomain(name))
    return Key(namespace, name) if is_account else None
