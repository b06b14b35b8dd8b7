"""The node labels that are deprecated, each with the advice that a warning gives."""

STABLE_NODE_LABELS = {
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
}
DEPRECATED_NODE_LABELS = {
    **{
        beta: f'deprecated since v1.{14 if beta.endswith(("/arch", "/os")) else 17}; use "{stable}" instead'
        for beta, stable in STABLE_NODE_LABELS.items()
    },
    "node-role.kubernetes.io/master": 'use "node-role.kubernetes.io/control-plane" instead',
}


def node_label_warnings(path: str, key: str) -> list[str]:
    return [f"{path}: {DEPRECATED_NODE_LABELS[key]}"] if key in DEPRECATED_NODE_LABELS else []
