"""flowcontrol.apiserver.k8s.io/v1."""

from minikube_py.apiserver.kinds.flowcontrol.flow_schemas import FlowSchemas
from minikube_py.apiserver.kinds.flowcontrol.priority_levels import PriorityLevels

STRATEGIES = (FlowSchemas(), PriorityLevels())
