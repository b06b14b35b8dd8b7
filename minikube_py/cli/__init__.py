"""The `mkp` command. A command's module is imported only when it is needed, since start time matters."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import Any

import click

from minikube_py import KUBERNETES_VERSION, __version__
from minikube_py.cli.arguments.options import target_options
from minikube_py.cli.arguments.parsing import DASHES, CommandGroup
from minikube_py.cli.output.terminal import prepare_output

_SECTIONS = {
    "Run a cluster": ["up", "down", "status", "env", "kubeconfig"],
    "Try manifests, with no cluster": ["check"],
    "Change objects": ["apply", "diff", "delete", "scale", "rollout"],
    "Change nodes": ["node"],
    "Look at objects": ["get", "describe", "why", "logs", "tree", "events", "wait"],
    "Look in a browser": ["dashboard"],
    "Time and state": ["clock", "history", "snapshot"],
    "Act on changes": ["watcher"],
    "Run Go tests": ["envtest"],
    "Run one component": ["apiserver", "controller-manager", "node-agent"],
    "Set up a shell": ["completion"],
}
# Each command is in the module of its name, unless it shares one.
_MODULES = {name: name for section in _SECTIONS.values() for name in section} | {
    **dict.fromkeys(["up", "down", "status", "env"], "cluster"),
    **dict.fromkeys(["describe", "why", "tree", "history"], "inspect"),
    **dict.fromkeys(["apiserver", "controller-manager", "node-agent"], "components"),
}
# No file can exist below /dev/null, and MKP_DIR would take precedence over KUBECONFIG.
_NO_CLUSTER = "export KUBECONFIG=/dev/null/mkp-env-failed; unset MKP_DIR"


class _Mkp(CommandGroup):
    def main(self, args: Sequence[str] | None = None, *rest: Any, **options: Any) -> Any:
        """Makes any failure of `mkp env`, even in parsing, print a line that leaves the shell without a cluster.

        `eval "$(mkp env)"` ignores mkp's exit status, so the shell would otherwise stay on its former cluster.
        """
        shared = {"line_on_failure": _NO_CLUSTER}  # `env` replaces the line once it knows the folder.
        try:
            return super().main(args, *rest, obj=shared, **options)
        except BaseException as error:
            has_failed = not isinstance(error, SystemExit) or error.code
            if has_failed and _names_env(sys.argv[1:] if args is None else args) and not sys.stdout.isatty():
                click.echo(os.fsencode(f"{shared['line_on_failure']}; false"))
            raise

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
            self.format_section(ctx, formatter, heading, names)


def _names_env(args: Sequence[str]) -> bool:
    """Whether a command line that may not parse was meant as `mkp env`, as `mkp --dir $UNSET env` was."""
    for before, word in pairwise(["", *args]):
        is_value = before.startswith(DASHES) and "=" not in before
        if not (is_value or word.startswith(DASHES)):
            return word == "env"
    return "env" in args


@click.group("mkp", cls=_Mkp, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message=f"mkp %(version)s (Kubernetes {KUBERNETES_VERSION})")
@target_options
def main(**forwarded: str | None) -> None:
    """A Kubernetes control plane with simulated nodes. Start with `mkp up`."""
    prepare_output()
    # Otherwise gRPC's C core writes a line of its own to the terminal whenever a server stops.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
