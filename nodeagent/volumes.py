"""Computes the files in a pod's volumes."""

from collections.abc import Iterator, Mapping

from minikube_py.api.rules.pod_dependencies import parts_of
from minikube_py.api.shell.files import File
from minikube_py.api.types.core_v1 import ConfigMap, Pod, Secret, Volume, VolumeMount, VolumeProjection

from .cri import CreateContainerError
from .environment import Downward, expand, references_in
from .pod_dependencies import Reference, Sources
from .tokens import LIFETIME_SECONDS, Tokens

_DEFAULT_MODE = 0o644


Files = dict[str, File]  # By their paths within the volume.


def mode_of(volume: Volume) -> int:
    source = volume.projected or volume.config_map or volume.secret or volume.downward_api
    return _first(source.default_mode if source else None, _DEFAULT_MODE)


def has_files(volume: Volume) -> bool:
    """Whether the volume's files come from the API. Any other volume is a folder that starts empty."""
    return bool(volume.projected or volume.config_map or volume.secret or volume.downward_api)


def secret_name(part: Volume | VolumeProjection) -> str:
    if isinstance(part, Volume):
        return part.secret.secret_name if part.secret else ""
    return part.secret.name if part.secret else ""


def volume_named(pod: Pod, name: str) -> Volume:
    return next(each for each in pod.spec.volumes if each.name == name)


def sub_path_of(mount: VolumeMount, variables: Mapping[str, str]) -> str:
    """The part of its volume that a mount shows. Raises the kubelet's error for a bad `subPathExpr`."""
    if missing := sorted(name for name in references_in(mount.sub_path_expr) if not variables.get(name)):
        raise CreateContainerError(f"missing value for {', '.join(missing)}")
    sub_path = mount.sub_path or expand(mount.sub_path_expr, variables)
    if sub_path.startswith("/"):
        raise CreateContainerError(f"error SubPath `{sub_path}` must not be an absolute path")
    if ".." in sub_path.split("/"):
        raise CreateContainerError(f"unable to provision SubPath `{sub_path}`: must not contain '..'")
    return sub_path


def named_in(volume: Volume) -> Iterator[Reference]:
    for part in parts_of(volume):
        if part.config_map:
            yield ConfigMap, part.config_map.name
        if part.secret:
            yield Secret, secret_name(part)


def files_of(volume: Volume, sources: Sources, downward: Downward) -> Files:
    """The volume's files, except for ServiceAccount tokens."""
    files, mode = Files(), mode_of(volume)
    for part in parts_of(volume):
        if source := part.config_map or part.secret:
            found = sources.get((ConfigMap, part.config_map.name) if part.config_map else (Secret, secret_name(part)))
            values = _values(found) if found else {}
            if not source.items:
                files |= {key: File(value, mode) for key, value in values.items()}
            files |= {
                each.path: File(values[each.key], _first(each.mode, mode))
                for each in source.items
                if each.key in values
            }
        for item in part.downward_api.items if part.downward_api else ():
            text = downward.field(item.field_ref.field_path) if item.field_ref else ""
            text = downward.resource(item.resource_field_ref) if item.resource_field_ref else text
            files[item.path] = File(text.encode(), _first(item.mode, mode))
    return files


async def token_files(volume: Volume, pod: Pod, tokens: Tokens) -> Files:
    files = Files()
    for part in parts_of(volume):
        if isinstance(part, VolumeProjection) and (wanted := part.service_account_token):
            token = await tokens.fresh(pod, wanted.audience, wanted.expiration_seconds or LIFETIME_SECONDS)
            files[wanted.path] = File(token.encode(), mode_of(volume))
    return files


def _values(found: ConfigMap | Secret) -> dict[str, bytes]:
    if isinstance(found, Secret):
        return found.data
    return {key: text.encode() for key, text in found.data.items()} | found.binary_data


def _first(mode: int | None, otherwise: int) -> int:
    return otherwise if mode is None else mode
