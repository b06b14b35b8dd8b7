"""The Impersonate-* headers, with which one user acts as another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from msgspec.structs import replace

from minikube_py.api.meta.errors import BadRequest
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.authorizer import Authorizer
from minikube_py.apiserver.auth.user import ANONYMOUS, AUTHENTICATED, UNAUTHENTICATED, User, account_groups, account_of

_GROUP = "authentication.k8s.io"
_EXTRA = "impersonate-extra-"


def impersonate(authorizer: Authorizer, caller: User, headers: Iterable[tuple[str, str]]) -> User:
    """The user that the headers name. The caller needs the verb `impersonate` on each part of that identity."""
    wanted = _requested_user(headers)
    if wanted == User(""):
        return caller
    if not wanted.name:
        raise BadRequest("groups, a UID or extras were requested without impersonating a user")
    for action in _required_actions(wanted):
        authorizer.require(caller, action)
    if not wanted.groups and (account := account_of(wanted.name)):
        wanted = replace(wanted, groups=account_groups(account))
    is_anonymous = wanted.name == ANONYMOUS.name or UNAUTHENTICATED in wanted.groups
    return wanted.in_group(UNAUTHENTICATED if is_anonymous else AUTHENTICATED)


def _requested_user(headers: Iterable[tuple[str, str]]) -> User:
    values = defaultdict[str, list[str]](list)
    for name, value in headers:
        values[name].append(value.encode(errors="replace").decode())  # HTTP lets through bytes that are not UTF-8.
    name, uid = (values.get(f"impersonate-{part}", [""])[0] for part in ("user", "uid"))
    extra = [(unquote(key.removeprefix(_EXTRA)), tuple(each)) for key, each in values.items() if key.startswith(_EXTRA)]
    return User(name, tuple(values["impersonate-group"]), uid, tuple(extra))


def _required_actions(wanted: User) -> Iterator[Action]:
    if account := account_of(wanted.name):
        yield Action("impersonate", "", "serviceaccounts", namespace=account.namespace, name=account.name)
    else:
        yield Action("impersonate", "", "users", name=wanted.name)
    for group in wanted.groups:
        yield Action("impersonate", "", "groups", name=group)
    for key, values in wanted.extra:
        for value in values:
            yield Action("impersonate", _GROUP, "userextras", key, name=value)
    if wanted.uid:
        yield Action("impersonate", _GROUP, "uids", name=wanted.uid)
