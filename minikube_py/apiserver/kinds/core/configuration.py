"""ConfigMaps and Secrets."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.annotations import ACCOUNT_NAME
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.secrets import TOKEN_TYPE
from minikube_py.api.types.core_v1 import ConfigMap, Secret
from minikube_py.apiserver.encoding.empty_lists import SENT_EMPTY_MAP, with_empty_map
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

MAX_DATA_BYTES = 1024 * 1024

_FROZEN = "field is immutable when `immutable` is set"
_DOCKER_KEYS = {"kubernetes.io/dockercfg": ".dockercfg", "kubernetes.io/dockerconfigjson": ".dockerconfigjson"}


def _weight(data: bytes) -> int:
    """Long values cost little. The work is in the keys and the items, which commas separate."""
    return len(data) // 16 + 12 * data.count(b",")


class ConfigMaps(Strategy[ConfigMap]):
    type = ConfigMap
    weight = staticmethod(_weight)
    columns = (Column("Data", lambda config: len(config.data) + len(config.binary_data)), AGE)

    def decode(self, body: bytes, ctx: RequestContext) -> ConfigMap:
        return with_empty_map(super().decode(body, ctx), body, "binaryData")

    def validate(self, config: ConfigMap) -> Errors:
        yield from _key_errors("data", config.data)
        yield from _key_errors("binaryData", config.binary_data)
        for key in sorted(config.data.keys() & config.binary_data.keys()):
            yield check.invalid(f"data[{key}]", key, "duplicate of key present in binaryData")
        if sum(map(len, (*map(str.encode, config.data.values()), *config.binary_data.values()))) > MAX_DATA_BYTES:
            yield check.too_long("[]", MAX_DATA_BYTES)

    def validate_update(self, old: ConfigMap, new: ConfigMap) -> Errors:
        yield from _frozen_errors(old, new)
        if old.immutable and (old.binary_data != new.binary_data or new.binary_data is SENT_EMPTY_MAP):
            yield check.forbidden("binaryData", _FROZEN)


class Secrets(Strategy[Secret]):
    type = Secret
    weight = staticmethod(_weight)
    warns_on_every_update = True
    columns = (Column("Type", lambda secret: secret.type), Column("Data", lambda secret: len(secret.data)), AGE)
    selectable_fields = {"type": lambda secret: secret.type}

    def decode(self, body: bytes, ctx: RequestContext) -> Secret:
        return with_empty_map(super().decode(body, ctx), body, "data")

    def default(self, secret: Secret) -> Secret:
        if added := {key: text.encode() for key, text in secret.string_data.items()}:
            secret = replace(secret, data=secret.data | added, string_data={})
        return fill(secret, type="Opaque")

    def validate(self, secret: Secret) -> Errors:
        yield from _key_errors("data", secret.data)
        if sum(map(len, secret.data.values())) > MAX_DATA_BYTES:
            yield check.too_long("data", MAX_DATA_BYTES)
        yield from (check.required(f"data[{key}]") for key in _missing_keys(secret))
        if secret.type == TOKEN_TYPE and not secret.metadata.annotations.get(ACCOUNT_NAME):
            yield check.required(f"metadata.annotations[{ACCOUNT_NAME}]")
        if (key := _DOCKER_KEYS.get(secret.type, "")) and key in secret.data:
            try:
                msgspec.json.decode(secret.data[key], type=dict | None)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                yield check.invalid(f"data[{key}]", "<secret contents redacted>", str(error))

    def validate_update(self, old: Secret, new: Secret) -> Errors:
        return [*check.immutable("type", old.type, new.type), *_frozen_errors(old, new)]

    def warnings(self, secret: Secret) -> Sequence[str]:
        if secret.type == "kubernetes.io/tls":
            for key, what in (("tls.crt", "certificate"), ("tls.key", "key")):
                if b"\n-----END " not in secret.data[key].partition(b"-----BEGIN ")[2]:
                    return [f"tls: failed to find any PEM data in {what} input"]
        return ()


def _key_errors(path: str, keys: Iterable[str]) -> Errors:
    for key in keys:
        yield from check.spelling(f"{path}[{key}]", key, names.config_key)


def _frozen_errors(old: ConfigMap | Secret, new: ConfigMap | Secret) -> Errors:
    if old.immutable and not new.immutable:
        yield check.forbidden("immutable", _FROZEN)
    if old.immutable and (old.data != new.data or new.data is SENT_EMPTY_MAP):
        yield check.forbidden("data", _FROZEN)


def _missing_keys(secret: Secret) -> list[str]:
    match secret.type:
        case "kubernetes.io/tls":
            return [key for key in ("tls.crt", "tls.key") if key not in secret.data]
        case "kubernetes.io/basic-auth" if not secret.data.keys() & {"username", "password"}:
            return ["username", "password"]
        case "kubernetes.io/ssh-auth" if not secret.data.get("ssh-privatekey"):
            return ["ssh-privatekey"]
    key = _DOCKER_KEYS.get(secret.type)
    return [key] if key and key not in secret.data else []
