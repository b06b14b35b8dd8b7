"""What the kubelet refuses in a container's spec before it asks the runtime to create it."""

import json
from math import inf

from minikube_py.api.rules.images import image_name_error
from minikube_py.api.rules.pods import runs_processes
from minikube_py.api.types.core_v1 import Pod

from ..cri import AnyContainer, CreateContainerError
from ..environment import Downward, named_by, variables_of
from ..pod_dependencies import DependencyReader
from ..volumes import sub_path_of
from .status import full_name

_RETRY_SECONDS = 10


def invalid_image_message(pod: Pod, container: AnyContainer) -> str:
    """The message of `InvalidImageName`, or "". A process has no image, so any text will do as its name."""
    if runs_processes(pod) or not (error := image_name_error(container.image)):
        return ""
    quoted = json.dumps(container.image, ensure_ascii=False)
    return f"Failed to apply default image tag {quoted}: couldn't parse image name {quoted}: {error}"


def check_user(pod: Pod, container: AnyContainer) -> None:
    """Refuses `runAsNonRoot` with `runAsUser: 0`. Without a `runAsUser`, the image is taken to have a good user."""
    contexts = [each for each in (container.security_context, pod.spec.security_context) if each]
    must_not_be_root = next((each.run_as_non_root for each in contexts if each.run_as_non_root is not None), False)
    if must_not_be_root and next((each.run_as_user for each in contexts if each.run_as_user is not None), None) == 0:
        where = f'pod: "{full_name(pod)}", container: {container.name}'
        raise CreateContainerError(f"container's runAsUser breaks non-root policy ({where})")


async def check_sub_paths(reader: DependencyReader, container: AnyContainer, downward: Downward) -> None:
    """Refuses a `subPathExpr` that lacks a variable, or that expands to a path outside its volume."""
    sources = await reader.sources_at_start(downward.pod, named_by(container))
    variables = variables_of(container, {}, sources, downward)
    try:
        for mount in container.volume_mounts:
            sub_path_of(mount, variables)
    except CreateContainerError as error:
        # A change of the pod brings a sync, but the ConfigMaps and Secrets behind its variables may not be watched.
        error.retry_seconds = _RETRY_SECONDS if any(named_by(container)) else inf
        raise
