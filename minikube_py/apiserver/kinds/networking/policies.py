"""NetworkPolicies."""

from collections.abc import Iterator, Sequence

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import networking_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.workloads import format_selector
from minikube_py.apiserver.kinds.shared import alternatives, indexed, present
from minikube_py.apiserver.kinds.shared.addresses import cidr_errors, cidr_warnings, parse_cidr, port_errors
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for, fill
from minikube_py.apiserver.registry.strategy import Strategy

constant_defaults(v1.NetworkPolicyPort, protocol="TCP")


@defaults_for(v1.NetworkPolicySpec)
def _policy_types(spec: v1.NetworkPolicySpec) -> v1.NetworkPolicySpec:
    return fill(spec, policy_types=("Ingress", "Egress") if spec.egress else ("Ingress",))


class NetworkPolicies(Strategy[v1.NetworkPolicy]):
    type = v1.NetworkPolicy
    counts_generations = True
    columns = (Column("Pod-Selector", lambda policy: format_selector(policy.spec.pod_selector)), AGE)

    def validate(self, policy: v1.NetworkPolicy) -> Errors:
        spec = policy.spec
        yield from check.label_selector("spec.podSelector", spec.pod_selector)
        inward, outward = [rule.ports for rule in spec.ingress], [rule.ports for rule in spec.egress]
        for path, ports in (*indexed("spec.ingress", inward), *indexed("spec.egress", outward)):
            for at, port in indexed(f"{path}.ports", ports):
                yield from _port_errors(at, port)
        for at, peer in _peers(spec):
            yield from _peer_errors(at, peer)
        if len(spec.policy_types) > 2:
            yield check.invalid("spec.policyTypes", spec.policy_types, "may not specify more than two policyTypes")
        else:
            for at, direction in indexed("spec.policyTypes", spec.policy_types):
                yield from check.one_of(at, direction, ("Ingress", "Egress"))

    def warnings(self, policy: v1.NetworkPolicy) -> Sequence[str]:
        found: list[str] = []
        for path, peer in _peers(policy.spec):
            if block := peer.ip_block:
                for at, cidr in (
                    (f"{path}.ipBlock.cidr", block.cidr),
                    *indexed(f"{path}.ipBlock.except", block.except_),
                ):
                    found += cidr_warnings(at, cidr)
        return found


def _peers(spec: v1.NetworkPolicySpec) -> Iterator[tuple[str, v1.NetworkPolicyPeer]]:
    for at, inward in indexed("spec.ingress", spec.ingress):
        yield from indexed(f"{at}.from", inward.from_)
    for at, outward in indexed("spec.egress", spec.egress):
        yield from indexed(f"{at}.to", outward.to)


def _port_errors(path: str, ports: v1.NetworkPolicyPort) -> Errors:
    yield from check.one_of(f"{path}.protocol", ports.protocol, ("TCP", "UDP", "SCTP"))
    first, last, last_at = ports.port, ports.end_port, f"{path}.endPort"
    if isinstance(first, int):
        yield from port_errors(f"{path}.port", first)
        if last is not None and last < first:
            yield check.invalid(last_at, first, "must be greater than or equal to `port`")
        yield from port_errors(last_at, last)
        return
    if last is not None:
        state = "not specified" if first is None else "non-numeric"
        yield check.invalid(last_at, last, f"may not be specified when `port` is {state}")
    yield from port_errors(f"{path}.port", first)


def _peer_errors(path: str, peer: v1.NetworkPolicyPeer) -> Errors:
    yield from check.label_selector(f"{path}.podSelector", peer.pod_selector)
    yield from check.label_selector(f"{path}.namespaceSelector", peer.namespace_selector)
    yield from present(path, alternatives(peer), "must specify a peer")
    if peer.ip_block:
        yield from _block_errors(f"{path}.ipBlock", peer.ip_block)
        if len(alternatives(peer)) > 1:
            yield check.forbidden(path, "may not specify both ipBlock and another peer")


def _block_errors(path: str, block: v1.IPBlock) -> Errors:
    if (whole := parse_cidr(block.cidr)) is None:
        yield from present(f"{path}.cidr", block.cidr) or cidr_errors(f"{path}.cidr", block.cidr)
        return
    for at, text in indexed(f"{path}.except", block.except_):
        if (part := parse_cidr(text)) is None:
            yield from cidr_errors(at, text)
        elif part.ip not in whole.network or part.network.prefixlen <= whole.network.prefixlen:
            yield check.invalid(at, text, "must be a strict subset of `cidr`")
