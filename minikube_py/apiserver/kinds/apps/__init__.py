"""apps/v1."""

from minikube_py.apiserver.kinds.apps.daemon_sets import DaemonSets
from minikube_py.apiserver.kinds.apps.deployments import Deployments, ReplicaSets
from minikube_py.apiserver.kinds.apps.revisions import ControllerRevisions
from minikube_py.apiserver.kinds.apps.stateful_sets import StatefulSets

STRATEGIES = (ControllerRevisions(), DaemonSets(), Deployments(), ReplicaSets(), StatefulSets())
