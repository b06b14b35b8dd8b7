"""The kit that controllers are made of, mkp's own and yours."""

from minikube_py.runtime.clock import Clock, JumpingClock
from minikube_py.runtime.controller import Controller
from minikube_py.runtime.events import Recorder
from minikube_py.runtime.index import Index, by_controller, by_namespace
from minikube_py.runtime.informer import Informer
from minikube_py.runtime.main import run
from minikube_py.runtime.manager import Manager
from minikube_py.runtime.operators import add_finalizer, apply_owned, remove_finalizer, save_status, updated_conditions
from minikube_py.runtime.patches import save_changes

__all__ = [
    "Clock",
    "Controller",
    "Index",
    "Informer",
    "JumpingClock",
    "Manager",
    "Recorder",
    "add_finalizer",
    "apply_owned",
    "by_controller",
    "by_namespace",
    "remove_finalizer",
    "run",
    "save_changes",
    "save_status",
    "updated_conditions",
]
