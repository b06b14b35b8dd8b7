"""Hints for the commands and flags of kubectl and minikube that mkp lacks."""

from collections.abc import Iterable

_COMMANDS = {
    ("mkp", "start"): "mkp up",
    ("mkp", "stop"): "mkp down",
    ("mkp", "restart"): "mkp down` and then `mkp up",
    ("mkp", "help"): "mkp COMMAND --help",
    ("mkp", "version"): "mkp --version",
    ("mkp", "cluster-info"): "mkp status",
    ("mkp", "create"): "mkp apply -f FILE",
    ("mkp", "replace"): "mkp apply -f FILE",
    **{("mkp", name): f"mkp node {name}" for name in ("cordon", "uncordon", "drain", "taint")},
    ("node", "list"): "mkp get nodes",
    ("node", "delete"): "mkp node remove",
}
_LEFT_TO_KUBECTL = (
    *("annotate", "api-resources", "api-versions", "attach", "auth", "autoscale", "certificate", "config", "cp"),
    *("debug", "edit", "exec", "explain", "expose", "kustomize", "label", "patch", "port-forward", "proxy", "run"),
    *("set", "top"),
)
_ALWAYS = "mkp always works that way, so leave it out"
_FLAGS = {
    **dict.fromkeys(["--server-side", "--force-conflicts", "--ignore-daemonsets", "--delete-emptydir-data"], _ALWAYS),
    "--controllers": "to choose loops, start `mkp apiserver`, `mkp node-agent` and `mkp controller-manager` alone",
    "--join": "use `mkp apiserver --join DIR`",
    "--context": "choose the cluster with --dir or --kubeconfig",
    "--as": "`mkp kubeconfig --user NAME` makes a file for --kubeconfig",
}


def unknown_command(group: str | None, name: str, known: Iterable[str]) -> str:
    from minikube_py.api.encoding.suggestions import closest, did_you_mean

    if instead := _COMMANDS.get((group or "", name)):
        return f'unknown command "{name}": use `{instead}`'
    if group == "mkp" and name in _LEFT_TO_KUBECTL:
        return f'unknown command "{name}": run `eval "$(mkp env)"`, and then `kubectl {name}`'
    return f'unknown command "{name}"{did_you_mean(closest(name, known, 0.6))}'


def unknown_flag(name: str, known: Iterable[str]) -> str:
    from minikube_py.api.encoding.suggestions import closest, did_you_mean

    if remedy := _FLAGS.get(name):
        return f"unknown flag {name}: {remedy}"
    return f"unknown flag {name}{did_you_mean(closest(name, known))}"
