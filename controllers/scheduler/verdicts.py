"""Kubernetes' words for a pod that fits nowhere, such as `0/3 nodes are available: 3 Insufficient cpu.`"""

from collections import Counter

from .ranking import Ranking

NO_NODES = "no nodes available to schedule pods"


def why_none_fits(ranking: Ranking, about_preemption: str = "") -> str:
    nodes = len(ranking.subject.cluster.nodes)
    if ranking.obstacle:
        # Kubernetes 1.34 really ends it so.
        return f"0/{nodes} nodes are available: {ranking.obstacle.reasons[0]}. not found"
    reasons: Counter[str] = Counter()
    for refusal, count, _ in ranking.refusals():
        reasons.update(dict.fromkeys(refusal.reasons, count))
    tail = f" no new claims to deallocate, preemption: {about_preemption}" if about_preemption else ""
    return summary(nodes, reasons) + tail


def summary(nodes: int, reasons: Counter[str]) -> str:
    counted = sorted(f"{count} {reason}" for reason, count in reasons.items())
    return f"0/{nodes} nodes are available: {', '.join(counted)}."
