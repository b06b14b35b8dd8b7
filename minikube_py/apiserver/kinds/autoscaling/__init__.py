"""autoscaling/v2, and autoscaling/v1 as another form of the same objects."""

from minikube_py.apiserver.kinds.autoscaling import v1, v2

STRATEGIES = (v2.Autoscalers(), v1.Autoscalers())
