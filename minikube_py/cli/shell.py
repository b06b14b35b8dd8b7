"""What all commands have in common: the options that name a cluster, and how a failure is shown."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import click

from minikube_py.cli.terminal import plain, warn

F = TypeVar("F", bound=Callable[..., Any])

_INTERRUPTED = 130
_BROKEN_PIPE = 141


def _not_empty(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    # An unset shell variable must not turn `-n "$NAMESPACE"` into the default namespace.
    if value == "":
        raise click.BadParameter("it is empty")
    return value


def target_options(function: F) -> F:
    option = partial(click.option, callback=_not_empty)
    options = [
        option("-n", "--namespace", metavar="NAME", help="The namespace. [default: the kubeconfig's]"),
        option("--dir", type=click.Path(), metavar="DIR", help="The cluster's folder. [env: MKP_DIR]"),
        option("--kubeconfig", type=click.Path(), metavar="FILE", help="Use the cluster that this file names."),
    ]
    for decorate in reversed(options):
        function = decorate(function)
    return function


class CommandGroup(click.Group):
    """Hands its options on to the subcommand, so they can stand on either side of it, and reports failures."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # kubectl reads `-o=json` as `-o json`, where click would keep the `=`.
        with _reporting_failures(ctx):
            return super().parse_args(ctx, [re.sub(r"^(-[a-zA-Z])=(?=.)", r"\1", word) for word in args])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and args[0] not in (known := self.list_commands(ctx)) and args[0][:1] != "-":
            from difflib import get_close_matches

            hint = "".join(f' (did you mean "{each}"?)' for each in get_close_matches(args[0], known, n=1))
            ctx.fail(f'unknown command "{args[0]}"{hint}')
        name, command, rest = super().resolve_command(ctx, args)
        handed_on = [f"--{option}={value}" for option, value in ctx.params.items() if value is not None]
        return name, command, handed_on + rest

    def invoke(self, ctx: click.Context) -> Any:
        with _reporting_failures(ctx):
            return super().invoke(ctx)


@contextmanager
def _reporting_failures(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except (click.exceptions.Exit, click.exceptions.NoArgsIsHelpError):
        raise
    except (KeyboardInterrupt, click.Abort):
        ctx.exit(_INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output as it exits, and would complain of the pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        ctx.exit(_BROKEN_PIPE)
    except Exception as error:
        if os.environ.get("MKP_DEBUG"):
            raise
        warn(failure_text(error))
        ctx.exit(getattr(error, "exit_code", 1))


def failure_text(error: BaseException) -> str:
    """A failure as it is shown to the user."""
    from minikube_py.api.errors import ApiError, Unreachable
    from minikube_py.client import KubeconfigError
    from minikube_py.cluster.errors import ClusterError

    match error:
        case BaseExceptionGroup():
            return failure_text(error.exceptions[0])
        case click.UsageError(ctx=click.Context() as ctx):
            return f"error: {plain(error.format_message().rstrip('.'))}. See '{ctx.command_path} --help'."
        case click.ClickException():
            return f"error: {error.format_message()}"
        case ClusterError():
            return f"error: {error}"
        case ApiError() if not isinstance(error, Unreachable):
            return f"Error from server{f' ({error.reason})' if error.reason else ''}: {plain(error.message)}"
        case OSError(filename=str() as filename):
            return f"error: {plain(filename)}: {error.strerror}"
        case ValueError() | OSError() | Unreachable() | KubeconfigError():
            return f"error: {plain(str(error))}"
    return f"error: {type(error).__name__}: {plain(str(error))} (a bug in mkp; MKP_DEBUG=1 shows where)"
