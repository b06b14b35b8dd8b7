"""The ServiceAccount plugin: gives a new pod its account, the account's pull secrets, and a token volume."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any
from zlib import crc32

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, to_dict
from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta.annotations import MIRROR
from minikube_py.api.meta.booleans import BOOLEANS
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.names import generate_name
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.kinds.core.service_accounts import ENFORCES_SECRETS
from minikube_py.apiserver.registry.admission import Attributes

TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"

_VOLUME_PREFIX = "kube-api-access-"
_NAMESPACE_FIELD = v1.ObjectFieldSelector(api_version="v1", field_path="metadata.namespace")
_TOKEN_FILES = v1.ProjectedVolumeSource(
    default_mode=0o644,
    sources=(
        v1.VolumeProjection(
            service_account_token=v1.ServiceAccountTokenProjection(path="token", expiration_seconds=3607)
        ),
        v1.VolumeProjection(
            config_map=v1.ConfigMapProjection(
                name="kube-root-ca.crt", items=(v1.KeyToPath(key="ca.crt", path="ca.crt"),)
            )
        ),
        v1.VolumeProjection(
            downward_api=v1.DownwardAPIProjection(
                items=(v1.DownwardAPIVolumeFile(path="namespace", field_ref=_NAMESPACE_FIELD),)
            )
        ),
    ),
)
_HANDLED = (("CREATE", ""), ("UPDATE", "ephemeralcontainers"))
# Used until the controller has created a namespace's default account, so that a pod never has to wait for it.
_DEFAULT_ACCOUNT = v1.ServiceAccount()


class ServiceAccountAdmission(BuiltinPlugin):
    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource == v1.Pod.RESOURCE and (operation, subresource) in _HANDLED

    async def mutate(self, attrs: Attributes) -> None:
        pod: v1.Pod = attrs.object
        meta, spec = pod.metadata, pod.spec
        if attrs.operation != "CREATE":
            return
        if MIRROR not in meta.annotations:
            name = spec.service_account_name or "default"
            account = self._account(attrs, name)
            automount = spec.automount_service_account_token
            if automount or (automount is None and account.automount_service_account_token is not False):
                spec = _with_token(spec)
            secrets = spec.image_pull_secrets or account.image_pull_secrets
            spec = replace(spec, service_account_name=name, service_account=name, image_pull_secrets=secrets)
            attrs.object = replace(pod, spec=spec)
        await self.validate(attrs)  # As in Kubernetes, both before and after the webhooks.

    async def validate(self, attrs: Attributes) -> None:
        pod: v1.Pod = attrs.object
        meta, spec, is_new = pod.metadata, pod.spec, attrs.operation == "CREATE"
        if is_new and MIRROR in meta.annotations:
            if what := _not_for_a_mirror(spec):
                raise attrs.forbidden(f"a mirror pod may not {what}")
            return
        if not (name := spec.service_account_name):
            raise attrs.forbidden(f"no service account specified for pod {meta.namespace}/{meta.name}")
        account = self._account(attrs, name)
        if BOOLEANS.get(account.metadata.annotations.get(ENFORCES_SECRETS, "")):
            added = v1.PodSpec(ephemeral_containers=spec.ephemeral_containers)
            for use, field in _unlisted_secrets(replace(spec, ephemeral_containers=()) if is_new else added, account):
                why = f"{use} is not allowed because service account {name} does not reference that {field}"
                raise attrs.forbidden(why) if is_new else ApiError(why)  # A 500, as in Kubernetes.

    def _account(self, attrs: Attributes, name: str) -> v1.ServiceAccount:
        namespace = attrs.object.metadata.namespace
        account = self._registry.storage.find(v1.ServiceAccount, name, namespace)
        if account is None and name != "default":
            why = f'error looking up service account {namespace}/{name}: serviceaccount "{name}" not found'
            raise attrs.forbidden(why)
        return account or _DEFAULT_ACCOUNT


@memoized_by_value
def _with_token(spec: v1.PodSpec) -> v1.PodSpec:
    present = next((each for each in spec.volumes if each.name.startswith(_VOLUME_PREFIX)), None)
    volume = present or _token_volume(spec)
    mount = v1.VolumeMount(name=volume.name, read_only=True, mount_path=TOKEN_PATH)

    def mounting(container: v1.Container) -> v1.Container:
        if any(each.mount_path == TOKEN_PATH for each in container.volume_mounts):
            return container
        return replace(container, volume_mounts=(*container.volume_mounts, mount))

    containers, init_containers = tuple(map(mounting, spec.containers)), tuple(map(mounting, spec.init_containers))
    if (containers, init_containers) == (spec.containers, spec.init_containers):
        return spec
    volumes = spec.volumes if present else (*spec.volumes, volume)
    return replace(spec, containers=containers, init_containers=init_containers, volumes=volumes)


def _token_volume(spec: v1.PodSpec) -> v1.Volume:
    """The token volume. Its name comes from the spec, so that equal specs stay equal and share caches."""
    return v1.Volume(name=generate_name(_VOLUME_PREFIX, Random(crc32(encode(spec)))), projected=_TOKEN_FILES)


def _unlisted_secrets(spec: v1.PodSpec, account: v1.ServiceAccount) -> Iterator[tuple[str, str]]:
    """Each use of a Secret that the account does not list, with the kind of list that lacks it."""
    uses = [("volume with", each.secret.secret_name) for each in spec.volumes if each.secret]
    roles: dict[str, Sequence[v1.Container | v1.EphemeralContainer]]
    roles = {"init ": spec.init_containers, "": spec.containers, "ephemeral ": spec.ephemeral_containers}
    for role, containers in roles.items():
        for container in containers:
            its = f"{role}container {container.name} with"
            keys = ((each.name, each.value_from.secret_key_ref) for each in container.env if each.value_from)
            uses += [(f"{its} envVar {name} referencing", key.name) for name, key in keys if key]
            uses += [
                (f"{its} envFrom referencing", each.secret_ref.name) for each in container.env_from if each.secret_ref
            ]
    mountable, pullable = ({each.name for each in listed} for listed in (account.secrets, account.image_pull_secrets))
    yield from ((f'{use} secret.secretName="{name}"', "secret") for use, name in uses if name not in mountable)
    for index, each in enumerate(spec.image_pull_secrets):
        if each.name not in pullable:
            yield f'imagePullSecrets[{index}].name="{each.name}"', "imagePullSecret"


def _not_for_a_mirror(spec: v1.PodSpec) -> str:
    if spec.service_account_name:
        return "reference service accounts"
    if _names_a_secret(to_dict(spec), ""):
        return "reference secrets"
    sources = (each for volume in spec.volumes if volume.projected for each in volume.projected.sources or ())
    return "use ServiceAccountToken volume projections" if any(each.service_account_token for each in sources) else ""


def _names_a_secret(value: Any, field: str) -> bool:
    if isinstance(value, list):
        return any(_names_a_secret(each, field) for each in value)
    if not isinstance(value, dict) or field in (
        "nodeSelector",
        "matchLabels",
        "metadata",
        "options",
        "volumeAttributes",
    ):
        return False  # Those are maps, whose keys are the user's own.
    name = value.get("secretName") or ("secret" in field.lower() and value.get("name"))
    return bool(name) or any(_names_a_secret(each, key) for key, each in value.items())
