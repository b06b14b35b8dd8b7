"""Resolves the PodBehaviors that match a simulated container into one `Behavior`."""

from math import inf
from typing import NamedTuple

from minikube_py.api.addons.mkp_v1 import ContainerExit, ContainerProgram, PodBehavior, PodBehaviorSpec
from minikube_py.api.rules.pod_behaviors import effective_rule, matches, seconds
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager

from .cri import AnyContainer


class Behavior(NamedTuple):
    """How a simulated container behaves, with durations in seconds. The defaults apply when no rule matches."""

    pull_time: float = 0.0
    pull_error: str = ""  # The name of the rule that fails the pull.
    ready_after: float = 0.0
    unhealthy_after: float = inf
    stop_time: float = 0.0
    exit: ContainerExit | None = None
    exit_rule: str = ""  # The rule's UID, since `times` is counted per rule.
    logs: tuple[str, ...] | None = None
    program: ContainerProgram | None = None  # With one, it is not simulated.


DEFAULT_BEHAVIOR = Behavior()
_NO_RULE = PodBehavior(spec=PodBehaviorSpec())


class Behaviors:
    def __init__(self, manager: Manager) -> None:
        self.rules: dict[str, PodBehavior] = {}
        self._informer = manager.informer(PodBehavior)
        self._informer.on_change(self._track)

    def of(self, pod: Pod, container: AnyContainer) -> Behavior:
        if not self.rules:
            return DEFAULT_BEHAVIOR

        def rule(field: str) -> PodBehavior:
            return effective_rule(self.rules.values(), pod, container, field) or _NO_RULE

        pulling, exiting = rule("pull_error"), rule("exit")
        return Behavior(
            pull_time=seconds(rule("pull_time").spec.pull_time),
            pull_error=pulling.metadata.name if pulling.spec.pull_error else "",
            ready_after=seconds(rule("ready_after").spec.ready_after),
            unhealthy_after=seconds(rule("unhealthy_after").spec.unhealthy_after, inf),
            stop_time=seconds(rule("stop_time").spec.stop_time),
            exit=exiting.spec.exit,
            exit_rule=exiting.metadata.uid,
            logs=rule("logs").spec.logs,
            program=rule("run").spec.run,
        )

    def matching(self, pod: Pod, container: AnyContainer) -> list[PodBehavior]:
        """Every rule for the container, the strongest first. Their `exec` and `creates` add up."""
        return [rule for _, rule in sorted(self.rules.items(), reverse=True) if matches(rule, pod, container)]

    def _track(self, old: PodBehavior | None, new: PodBehavior | None) -> None:
        self.rules = {rule.metadata.name: rule for rule in self._informer}
