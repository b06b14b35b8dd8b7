"""How a failure is shown, and which exit status it gives."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import click

from minikube_py.cli.output.kubectl_hints import unknown_flag
from minikube_py.cli.output.terminal import plain, warn

_INTERRUPTED = 130
_BROKEN_PIPE = 141
_MOST_MISTAKES = 100


@contextmanager
def reporting_failures(ctx: click.Context) -> Iterator[None]:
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
    from minikube_py.actions.manifests.documents import BadManifests
    from minikube_py.api.meta.errors import ApiError, Unreachable
    from minikube_py.client import KubeconfigError
    from minikube_py.cluster.folder import ClusterError

    match error:
        case BaseExceptionGroup():
            return failure_text(error.exceptions[0])
        case BadManifests(mistakes=mistakes):
            rest = [f"and {len(mistakes) - _MOST_MISTAKES} more"] if mistakes[_MOST_MISTAKES:] else []
            return "\n".join([*(plain(for_this_command(str(each))) for each in mistakes[:_MOST_MISTAKES]), *rest])
        case click.UsageError(ctx=click.Context() as ctx):
            return f"error: {plain(_usage_problem(error, ctx))}. See '{ctx.command_path} --help'."
        case click.ClickException():
            return f"error: {error.format_message()}"
        case ClusterError():
            return f"error: {error}"
        case ApiError() if not isinstance(error, Unreachable):
            return f"Error from server{f' ({error.reason})' if error.reason else ''}: {plain(error.message)}"
        case OSError(filename=str() as filename):
            return f"error: {plain(filename)}: {error.strerror}"
        case OSError(strerror=str() as reason):
            return f"error: {plain(reason)}"
        case ValueError() | OSError() | Unreachable() | KubeconfigError():
            return f"error: {plain(str(error))}"
    return f"error: {type(error).__name__}: {plain(str(error))} (a bug in mkp; MKP_DEBUG=1 shows where)"


def for_this_command(advice: str) -> str:
    """Advice on how to give manifests is worded for `apply`. Whoever meant to check or delete must not be told that."""
    ctx = click.get_current_context(silent=True)
    command = ctx.find_root().invoked_subcommand if ctx else None
    return advice.replace("mkp apply -", f"mkp {command} -") if command in ("check", "diff", "delete") else advice


def _usage_problem(error: click.UsageError, ctx: click.Context) -> str:
    if isinstance(error, click.NoSuchOption):
        return unknown_flag(error.option_name, (name for each in ctx.command.get_params(ctx) for name in each.opts))
    return re.sub("\n\t", " ", error.format_message()).removesuffix(".")  # click gives each choice a line.
