"""The `mkp` command. A command's module is imported only when it is needed, since start time matters."""

import os
from importlib import import_module

import click

from minikube_py import KUBERNETES_VERSION, __version__
from minikube_py.cli.arguments.options import target_options
from minikube_py.cli.arguments.parsing import CommandGroup
from minikube_py.cli.output.terminal import prepare_output

# Under each heading of the help, the commands and the modules that define them.
_SECTIONS = {
    "Run a cluster": dict.fromkeys(["up", "down", "status", "env"], "cluster") | {"kubeconfig": "kubeconfig"},
    "Change objects": {name: name for name in ["apply", "diff", "delete", "scale", "rollout"]},
    "Change nodes": {"node": "node"},
    "Look at objects": {name: name for name in ["get", "describe", "why", "logs", "tree", "events", "wait"]},
    "Look in a browser": {"dashboard": "dashboard"},
    "Time and state": {name: name for name in ["clock", "history", "snapshot"]},
    "Act on changes": {"watcher": "watcher"},
    "Run one component": dict.fromkeys(["apiserver", "controller-manager", "node-agent"], "components"),
    "Set up a shell": {"completion": "completion"},
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module in section.items()}


class _Mkp(CommandGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            import_module(f"{__name__}.commands.{_MODULES[cmd_name]}"), cmd_name.replace("-", "_")
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in _SECTIONS.items():
            self.format_section(ctx, formatter, heading, list(names))


@click.group("mkp", cls=_Mkp, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message=f"mkp %(version)s (Kubernetes {KUBERNETES_VERSION})")
@target_options
def main(**handed_on: str | None) -> None:
    """A Kubernetes control plane with simulated nodes. Start with `mkp up`."""
    prepare_output()
    # Or gRPC's C core writes a line of its own to the terminal whenever a server stops.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
