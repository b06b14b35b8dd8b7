"""Sorts kube-apiserver's flags into those that mkp honours, those that change no answer, and those that it refuses."""

from collections.abc import Iterator, Sequence

from minikube_py import KUBERNETES_VERSION
from minikube_py.cluster.envtest.features import feature_gate_refusals, runtime_config_refusals
from minikube_py.cluster.envtest.pflag import Flags

_HONOURED = """
    admission-control advertise-address anonymous-auth api-audiences authorization-mode bind-address cert-dir
    client-ca-file disable-admission-plugins enable-admission-plugins endpoint-reconciler-type etcd-prefix etcd-servers
    event-ttl feature-gates runtime-config secure-port service-account-issuer service-account-key-file
    service-account-signing-key-file service-cluster-ip-range service-node-port-range tls-cert-file
    tls-private-key-file token-auth-file
"""
_IGNORED = """
    aggregator-reject-forwarding-redirect allow-metric-labels allow-metric-labels-manifest contention-profiling
    debug-socket-path delete-collection-workers disable-http2-serving disabled-metrics emulation-forward-compatible
    enable-aggregator-routing enable-logs-handler enable-priority-and-fairness external-hostname goaway-chance
    http2-max-streams-per-connection lease-reuse-duration-seconds livez-grace-period logging-format
    max-connection-bytes-per-sec max-mutating-requests-inflight max-requests-inflight min-request-timeout
    permit-address-sharing permit-port-sharing profiling proxy-client-cert-file proxy-client-key-file request-timeout
    runtime-config-emulation-forward-compatible service-account-extend-token-expiration show-hidden-metrics-for-version
    tls-cipher-suites tls-min-version tracing-config-file v vmodule watch-cache watch-cache-sizes
"""
# Without --audit-policy-file, which is refused, Kubernetes audits nothing either.
_IGNORED_PREFIXES = ("audit-log-", "etcd-", "kubelet-", "log-", "shutdown-", "storage-")
# These are taken only with the value that mkp has.
_FIXED_SWITCHES = {
    "allow-privileged": True,
    "enable-bootstrap-token-auth": False,
    "enable-garbage-collector": True,
    "service-account-lookup": True,
}
_VERSION = KUBERNETES_VERSION.rpartition(".")[0]
_FIXED_VALUES = {
    "default-not-ready-toleration-seconds": ("300",),
    "default-unreachable-toleration-seconds": ("300",),
    "emulated-version": (_VERSION, f"kube={_VERSION}"),
    "kubernetes-service-node-port": ("0",),
}
_OTHER_SWITCHES = """
    aggregator-reject-forwarding-redirect anonymous-auth audit-log-batch-throttle-enable audit-log-compress
    audit-log-truncate-enabled audit-webhook-batch-throttle-enable audit-webhook-truncate-enabled contention-profiling
    disable-http2-serving emulation-forward-compatible enable-aggregator-routing enable-logs-handler
    enable-priority-and-fairness encryption-provider-config-automatic-reload log-json-split-stream
    log-text-split-stream permit-address-sharing permit-port-sharing profiling
    runtime-config-emulation-forward-compatible service-account-extend-token-expiration shutdown-send-retry-after
    watch-cache
"""
SWITCHES = frozenset({*_FIXED_SWITCHES, *_OTHER_SWITCHES.split()})
ACCEPTED = frozenset({*_HONOURED.split(), *_IGNORED.split(), *_FIXED_SWITCHES, *_FIXED_VALUES})


def parse(arguments: Sequence[str]) -> Flags:
    """Raises a `ValueError` that names every flag, feature gate and API version that mkp lacks."""
    flags = Flags(arguments, SWITCHES)
    if refusals := [*_flag_refusals(flags), *feature_gate_refusals(flags), *runtime_config_refusals(flags)]:
        raise ValueError("; ".join(refusals))
    return flags


def _flag_refusals(flags: Flags) -> Iterator[str]:
    for name in flags.given:
        if name not in ACCEPTED and not name.startswith(_IGNORED_PREFIXES):
            yield f"mkp does not support --{name}"
        elif (name in _FIXED_SWITCHES and flags.is_on(name, False) != _FIXED_SWITCHES[name]) or (
            name in _FIXED_VALUES and flags.last(name) not in _FIXED_VALUES[name]
        ):
            yield f"mkp does not support --{name}={flags.last(name)}"
    for word in flags.strays:
        yield f"{word!r} is not a flag"
