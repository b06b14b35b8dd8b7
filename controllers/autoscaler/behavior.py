"""How fast an autoscaler may move: stabilization, the policies of its `behavior`, and its bounds."""

from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

from minikube_py.api.types.autoscaling_v2 import HorizontalPodAutoscalerSpec, HPAScalingRules

DOWNSCALE_WINDOW_SECONDS = 300
_LONGEST_MEMORY_SECONDS = 3600  # No window or period may be longer.


class TimedReplicas(NamedTuple):
    time: float
    replicas: int


@dataclass
class ScalingHistory:
    """One autoscaler's recent recommendations, and the replicas that it has added or, if negative, removed."""

    recommendations: list[TimedReplicas]
    changes: list[TimedReplicas] = field(default_factory=list)

    def stabilize(self, spec: HorizontalPodAutoscalerSpec, current: int, wanted: int, now: float) -> int:
        """Records a recommendation, and returns the size that the stabilization windows allow."""
        self.recommendations = [
            *_within(self.recommendations, _LONGEST_MEMORY_SECONDS, now),
            TimedReplicas(now, wanted),
        ]
        self.changes = _within(self.changes, _LONGEST_MEMORY_SECONDS, now)
        up, down = (spec.behavior.scale_up, spec.behavior.scale_down) if spec.behavior else (None, None)
        highest = max([wanted, *(each.replicas for each in self._window(down, DOWNSCALE_WINDOW_SECONDS, now))])
        if spec.behavior is None:
            return highest
        lowest = min([wanted, *(each.replicas for each in self._window(up, 0, now))])
        return min(max(current, lowest), highest)

    def limit(self, spec: HorizontalPodAutoscalerSpec, current: int, wanted: int, now: float) -> tuple[int, str]:
        """The size that may be taken now, and the reason of the ScalingLimited condition."""
        fewest, most, behavior = spec.min_replicas or 1, spec.max_replicas, spec.behavior
        if wanted > current:
            ceiling = self._reach(behavior.scale_up, current, 1, now) if behavior else max(2 * current, 4)
            if wanted > min(ceiling, most):
                return (ceiling, "ScaleUpLimit") if ceiling < most else (most, "TooManyReplicas")
        elif wanted < current:
            floor = self._reach(behavior.scale_down, current, -1, now) if behavior else 0
            if wanted < max(floor, fewest):
                return (floor, "ScaleDownLimit") if floor > fewest else (fewest, "TooFewReplicas")
        return wanted, "DesiredWithinRange"

    def _window(self, rules: HPAScalingRules | None, unset: int, now: float) -> list[TimedReplicas]:
        seconds = rules.stabilization_window_seconds if rules else None
        return _within(self.recommendations, unset if seconds is None else seconds, now)

    def _reach(self, rules: HPAScalingRules | None, current: int, direction: int, now: float) -> int:
        """The furthest size that the policies allow: upwards for `direction` 1, and downwards for -1."""
        if rules is None or rules.select_policy == "Disabled":
            return current
        steps = []
        for policy in rules.policies or ():
            start = current - sum(each.replicas for each in _within(self.changes, policy.period_seconds, now))
            allowed = policy.value if policy.type == "Pods" else ceil(start * policy.value / 100)
            steps.append(allowed + direction * (start - current))
        return current + direction * max((min if rules.select_policy == "Min" else max)(steps, default=0), 0)


def _within(moments: list[TimedReplicas], seconds: float, now: float) -> list[TimedReplicas]:
    return [each for each in moments if each.time > now - seconds]
