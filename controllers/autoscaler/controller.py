"""Every 15 seconds, reads an autoscaler's metrics and resizes its target through the `scale` subresource."""

from math import inf
from typing import Any

from minikube_py.api import ApiError, Conflict, Key, Request, Selector, decode, encode, replace
from minikube_py.api.addons.metrics_v1beta1 import PodMetrics
from minikube_py.api.meta.conditions import with_transition_time
from minikube_py.api.meta.objects import with_condition
from minikube_py.api.meta.resources import group_of
from minikube_py.api.types.autoscaling_v1 import Scale, ScaleSpec
from minikube_py.api.types.autoscaling_v2 import HorizontalPodAutoscaler, HorizontalPodAutoscalerCondition, MetricStatus
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client.discovery import Discovery
from minikube_py.runtime import Clock, Manager, save_changes
from minikube_py.runtime.clock import Routine
from minikube_py.runtime.labels import SelectorIndex, by_label, selected

from ..shared.base import Loop
from .behavior import ScalingHistory, TimedReplicas
from .metrics import NoReading, Reading, next_warm_up_end, read

SYNC_SECONDS = 15

_LIMITS = {
    "DesiredWithinRange": "the desired count is within the acceptable range",
    "TooManyReplicas": "the desired replica count is more than the maximum replica count",
    "TooFewReplicas": "the desired replica count is less than the minimum replica count",
    "ScaleUpLimit": "the desired replica count is increasing faster than the maximum scale rate",
    "ScaleDownLimit": "the desired replica count is decreasing faster than the maximum scale rate",
}


class _StatusBuilder:
    """The status that one pass builds up."""

    def __init__(self, hpa: HorizontalPodAutoscaler, clock: Clock) -> None:
        self.status = hpa.status
        self.now = clock.timestamp()
        self.holds_until = inf  # When a pod's warm-up ends, so that the same readings may give another size.
        self._before = hpa.status.conditions

    @property
    def is_steady(self) -> bool:
        """Whether every metric was read, and no window or rate holds the size back."""
        reasons = {each.reason for each in self.status.conditions or ()}
        is_held_back = "ReadyForNewScale" not in reasons or reasons & {"ScaleUpLimit", "ScaleDownLimit"}
        return not is_held_back and MetricStatus() not in (self.status.current_metrics or ())

    def set(self, **fields: Any) -> None:
        self.status = replace(self.status, **fields)

    def condition(self, kind: str, holds: bool, reason: str, message: str) -> None:
        new = HorizontalPodAutoscalerCondition(
            type=kind, status=str(holds), reason=reason, message=message, last_transition_time=self.now
        )
        self.set(conditions=with_condition(self.status.conditions, with_transition_time(new, self._before)))


class HorizontalPodAutoscalerController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "horizontal-pod-autoscaler")
        self._autoscalers = manager.informer(HorizontalPodAutoscaler)
        self._pods = manager.informer(Pod)
        self._histories: dict[Key, ScalingHistory] = {}
        self._selectors = SelectorIndex()  # Each target's, by the autoscaler's key.
        self._discovery = Discovery([])
        self._controller = manager.controller(self.name, self.reconcile)
        self._autoscalers.on_change(self._changed)

    async def reconcile(self, key: Key) -> float | None:
        if (hpa := self._autoscalers.get(key)) is None:
            self._forget(key)
            return None
        await self._pods.build_index(by_label)
        report = _StatusBuilder(hpa, self.clock)
        try:
            request = await self._scale_request(hpa)
            scale = decode(Scale, (await self.client.send(request)).body)
        except (ApiError, LookupError) as error:
            self._selectors.put(key, None)
            self.events.warning(hpa, "FailedGetScale", str(error))
            why = f"the HPA controller was unable to get the target's current scale: {error}"
            report.condition("AbleToScale", False, "FailedGetScale", why)
        else:
            able = "the HPA controller was able to get the target's current scale"
            report.condition("AbleToScale", True, "SucceededGetScale", able)
            report.set(current_replicas=scale.spec.replicas)
            history = self._histories.setdefault(
                key, ScalingHistory([TimedReplicas(self.clock.now(), scale.spec.replicas)])
            )
            if decision := await self._decide(hpa, scale, history, report):
                await self._rescale(hpa, request, scale, *decision, history, report)
        await save_changes(self.client, hpa, replace(hpa, status=report.status), subresource="status")
        return Routine(SYNC_SECONDS, until=report.holds_until) if report.is_steady else SYNC_SECONDS

    async def _scale_request(self, hpa: HorizontalPodAutoscaler) -> Request:
        target = hpa.spec.scale_target_ref
        if self._discovery.find_kind(target.api_version, target.kind, any_version=True) is None:
            self._discovery = await Discovery.load(self.client)
        if (resource := self._discovery.find_kind(target.api_version, target.kind, any_version=True)) is None:
            raise LookupError(f'no matches for kind "{target.kind}" in group "{group_of(target.api_version)}"')
        where = {"namespace": hpa.metadata.namespace, "name": target.name, "subresource": "scale"}
        return resource.request("get", agent=self.name, **where)

    async def _decide(
        self, hpa: HorizontalPodAutoscaler, scale: Scale, history: ScalingHistory, report: _StatusBuilder
    ) -> tuple[int, str] | None:
        """The new number of replicas and the reason for it, or None if the metrics do not tell."""
        spec, current, now = hpa.spec, scale.spec.replicas, self.clock.now()
        report.set(current_metrics=None)
        if current == 0:
            why = "scaling is disabled since the replica count of the target is zero"
            report.condition("ScalingActive", False, "ScalingDisabled", why)
            return 0, ""
        if current > spec.max_replicas:
            return spec.max_replicas, "Current number of replicas above Spec.MaxReplicas"
        if current < (spec.min_replicas or 1):
            return spec.min_replicas or 1, "Current number of replicas below Spec.MinReplicas"
        if (reading := await self._highest_reading(hpa, scale, report)) is None:
            return None
        steady = history.stabilize(spec, current, reading.replicas, now)
        if steady == reading.replicas:
            report.condition("AbleToScale", True, "ReadyForNewScale", "recommended size matches current size")
        else:
            reason, than, most = (
                ("ScaleDown", "higher", "highest") if steady > reading.replicas else ("ScaleUp", "lower", "lowest")
            )
            why = f"recent recommendations were {than} than current one, applying the {most} recent recommendation"
            report.condition("AbleToScale", True, f"{reason}Stabilized", why)
        size, limit = history.limit(spec, current, steady, now)
        report.condition("ScalingLimited", limit != "DesiredWithinRange", limit, _LIMITS[limit])
        return size, f"{reading.description} above target" if size > current else "All metrics below target"

    async def _highest_reading(
        self, hpa: HorizontalPodAutoscaler, scale: Scale, report: _StatusBuilder
    ) -> Reading | None:
        if not scale.status.selector:
            self.events.warning(hpa, "SelectorRequired", "selector is required")
            report.condition("ScalingActive", False, "InvalidSelector", "the HPA target's scale is missing a selector")
            return None
        if len(autoscalers := self._claim(hpa.key, Selector.parse(scale.status.selector))) > 1:
            why = f"pods by selector {scale.status.selector} are controlled by multiple HPAs: [{' '.join(autoscalers)}]"
            self.events.warning(hpa, "AmbiguousSelector", why)
            report.condition("ScalingActive", False, "AmbiguousSelector", why)
            return None
        outcomes = await self._read_metrics(hpa, scale, report)
        readings = [each for each in outcomes if isinstance(each, Reading)]
        failures = [
            (f"FailedGet{metric.type}Metric", str(each))
            for metric, each in zip(hpa.spec.metrics, outcomes, strict=True)
            if not isinstance(each, Reading)
        ]
        report.set(
            current_metrics=tuple(each.status if isinstance(each, Reading) else MetricStatus() for each in outcomes)
        )
        for reason, why in failures:
            self.events.warning(hpa, reason, why)
        highest = max(readings, key=lambda each: each.replicas, default=None)
        # A metric that cannot be read might be the one that asks for more, so it forbids scaling down.
        if highest is None or (failures and highest.replicas < scale.spec.replicas):
            for reason, why in failures[:1]:
                count = f"{len(failures)} invalid out of {len(outcomes)}"
                self.events.warning(
                    hpa, "FailedComputeMetricsReplicas", f"invalid metrics ({count}), first error is: {why}"
                )
                report.condition(
                    "ScalingActive", False, reason, f"the HPA was unable to compute the replica count: {why}"
                )
            return None
        found = f"the HPA was able to successfully calculate a replica count from {highest.description}"
        report.condition("ScalingActive", True, "ValidMetricFound", found)
        return highest

    def _claim(self, key: Key, selector: Selector) -> list[str]:
        """Records an autoscaler's selector, and returns all autoscalers that select any of the same pods."""
        self._selectors.put(key, selector)
        pods = self._pods_of(key.namespace, selector)
        claimants = {each for pod in pods for each in self._selectors.matching(key.namespace, pod.metadata.labels)}
        return [str(each) for each in sorted(claimants)]

    def _pods_of(self, namespace: str, selector: Selector) -> list[Pod]:
        # The index is made on first use, so that a cluster with no autoscaler does not keep it.
        return selected(self._pods.index(by_label), namespace, selector)

    def _forget(self, key: Key) -> None:
        self._histories.pop(key, None)
        self._selectors.put(key, None)

    async def _read_metrics(
        self, hpa: HorizontalPodAutoscaler, scale: Scale, report: _StatusBuilder
    ) -> list[Reading | NoReading]:
        namespace, selector = hpa.metadata.namespace, scale.status.selector
        try:
            listed = await self.client.list(PodMetrics, namespace, label_selector=selector)
        except ApiError as error:
            return [NoReading(f"unable to fetch metrics from resource metrics API: {error}") for _ in hpa.spec.metrics]
        pods = self._pods_of(namespace, Selector.parse(selector))
        measured = {each.metadata.name: each for each in listed.items}
        report.holds_until = next_warm_up_end(pods, measured)
        outcomes: list[Reading | NoReading] = []
        for metric in hpa.spec.metrics:
            try:
                outcomes.append(read(metric, scale.spec.replicas, pods, measured))
            except NoReading as error:
                outcomes.append(error)
        return outcomes

    async def _rescale(
        self,
        hpa: HorizontalPodAutoscaler,
        request: Request,
        scale: Scale,
        size: int,
        why: str,
        history: ScalingHistory,
        report: _StatusBuilder,
    ) -> None:
        if size != scale.spec.replicas:
            body = encode(replace(scale, spec=ScaleSpec(replicas=size)))
            try:
                await self.client.send(
                    replace(request, verb="update", body=body, field_manager=self.client.field_manager)
                )
            except Conflict:
                raise
            except ApiError as error:
                self.events.warning(hpa, "FailedRescale", f"New size: {size}; reason: {why}; error: {error}")
                failed = f"the HPA controller was unable to update the target scale: {error}"
                report.condition("AbleToScale", False, "FailedUpdateScale", failed)
                return
            history.changes.append(TimedReplicas(self.clock.now(), size - scale.spec.replicas))
            self.events.normal(hpa, "SuccessfulRescale", f"New size: {size}; reason: {why}")
            done = f"the HPA controller was able to update the target scale to {size}"
            report.condition("AbleToScale", True, "SucceededRescale", done)
            report.set(last_scale_time=report.now)
        report.set(desired_replicas=size)

    def _changed(self, old: HorizontalPodAutoscaler | None, new: HorizontalPodAutoscaler | None) -> None:
        """Enqueues a new or edited autoscaler. A change of status alone waits for the next period."""
        if new is None and old is not None:
            self._forget(old.key)
        elif new is not None and (old is None or old.spec != new.spec):
            self._controller.enqueue(new.key)
