"""Probes and lifecycle hooks."""

from typing import Any

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.shared import alternatives, positive, present
from minikube_py.apiserver.kinds.shared.addresses import port_errors

_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc", "sleep")
_header_name = names.syntax(
    "[-A-Za-z0-9]+", 2**31, "a valid HTTP header must consist of alphanumeric characters or '-'", "X-Header-Name"
)


def hooks_and_probes(container: v1.Container) -> dict[str, Any]:
    """A container's lifecycle hooks and probes that are set, by their JSON names."""
    parts = {
        "lifecycle": container.lifecycle,
        "livenessProbe": container.liveness_probe,
        "readinessProbe": container.readiness_probe,
        "startupProbe": container.startup_probe,
    }
    return {name: part for name, part in parts.items() if part}


def probe_errors(path: str, container: v1.Container, grace_period: int) -> Errors:
    for name, part in hooks_and_probes(container).items():
        if name == "lifecycle":
            for hook, handler in alternatives(part).items():
                yield from _handler(f"{path}.lifecycle.{hook}", handler, grace_period)
        else:
            yield from _handler(f"{path}.{name}", part, grace_period)
            yield from _timing(f"{path}.{name}", part, is_readiness=name == "readinessProbe")


def _timing(path: str, probe: v1.Probe, *, is_readiness: bool) -> Errors:
    yield from check.non_negative(f"{path}.initialDelaySeconds", probe.initial_delay_seconds)
    yield from check.non_negative(f"{path}.timeoutSeconds", probe.timeout_seconds)
    yield from check.non_negative(f"{path}.periodSeconds", probe.period_seconds)
    yield from check.non_negative(f"{path}.successThreshold", probe.success_threshold)
    yield from check.non_negative(f"{path}.failureThreshold", probe.failure_threshold)
    grace = probe.termination_grace_period_seconds
    yield from positive(f"{path}.terminationGracePeriodSeconds", grace, "must be greater than 0")
    if grace is not None and is_readiness:
        yield check.invalid(f"{path}.terminationGracePeriodSeconds", grace, "must not be set for readinessProbes")
    if probe.success_threshold != 1 and not is_readiness:
        yield check.invalid(f"{path}.successThreshold", probe.success_threshold, "must be 1")


def _handler(path: str, handler: v1.Probe | v1.LifecycleHandler, grace_period: int) -> Errors:
    if not (actions := alternatives(handler)):
        yield check.required(path, "must specify a handler type")
        return
    first, *others = sorted(actions, key=_HANDLERS.index)
    at = f"{path}.{first}"
    match action := actions[first]:
        case v1.ExecAction():
            yield from present(f"{at}.command", action.command)
        case v1.HTTPGetAction():
            yield from port_errors(f"{at}.port", action.port)
            yield from check.one_of(f"{at}.scheme", action.scheme, ("HTTP", "HTTPS"))
            for header in action.http_headers:
                yield from check.spelling(f"{at}.httpHeaders", header.name, _header_name)
        case v1.TCPSocketAction() | v1.GRPCAction():
            yield from port_errors(f"{at}.port", action.port)
        case v1.SleepAction() if not 0 <= action.seconds <= grace_period:
            why = f"must be non-negative and less than terminationGracePeriodSeconds ({grace_period})"
            yield check.invalid(at, action.seconds, why)
    for name in others:
        yield check.forbidden(f"{path}.{name}", "may not specify more than 1 handler type")
