"""Claims and volumes: binding, provisioning, reclaiming and protection."""

from minikube_py.runtime import Manager

from .binding import ClaimBinder
from .ephemeral import EphemeralClaims
from .protection import ClaimProtection, VolumeProtection
from .reclaiming import VolumeReclaimer

__all__ = ["ClaimProtection", "EphemeralClaims", "VolumeProtection", "bind_and_reclaim"]


def bind_and_reclaim(manager: Manager) -> None:
    ClaimBinder(manager)
    VolumeReclaimer(manager)
