"""The pods of one template are mostly alike, so a cache keeps one copy of each part that they have in common."""

from msgspec.structs import force_setattr

from minikube_py.api.types.core_v1 import Pod

_PARTS = (
    ("metadata", ("generate_name", "namespace", "labels", "annotations", "owner_references")),
    ("spec", ("containers", "init_containers", "volumes", "tolerations", "affinity", "topology_spread_constraints")),
    ("status", ("conditions",)),
)
_MOST_TEMPLATES = 1024


class PodSharing:
    def __init__(self) -> None:
        self._latest: dict[str, Pod] = {}

    def share(self, pod: Pod) -> None:
        """For a pod that has just been decoded, and that nobody has seen yet."""
        template = pod.metadata.generate_name
        if not template or pod.status.phase == "Pending" or pod.is_deleting:
            return  # It has no like, or this state of it will not stay long.
        if like := self._latest.get(template):
            for section, names in _PARTS:
                ours, theirs = getattr(pod, section), getattr(like, section)
                for name in names:
                    if (part := getattr(theirs, name)) and part == getattr(ours, name):
                        force_setattr(ours, name, part)
        elif len(self._latest) >= _MOST_TEMPLATES:
            self._latest.clear()
        self._latest[template] = pod
