"""The options and value types that several commands share."""

import re
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

DRY_RUN_SUFFIXES = {"none": "", "client": " (dry run)", "server": " (server dry run)"}


class OptionalValue(click.Option):
    """An option whose value comes after `=`, or else is `flag_value`."""

    def __init__(self, declarations: Sequence[str], is_flag: bool = False, **attributes: Any) -> None:
        super().__init__(declarations, is_flag=is_flag, **attributes)

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        values = f"[={'|'.join(self.type.choices)}]" if isinstance(self.type, click.Choice) else ""
        return self.opts[0] + values, self.help or ""


def switch(*names: str, default: bool, help: str) -> Callable[[F], F]:
    """A boolean flag that also takes `=true` or `=false`, as in kubectl."""
    return click.option(*names, cls=OptionalValue, type=bool, default=default, flag_value="true", help=help)


def stacked(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several options as one decorator."""

    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def whole(least: int = 0, most: int = 2**31 - 1) -> Callable[[str | int], int]:
    """A parser of whole numbers in a range. Unlike `click.IntRange`, it keeps the bounds out of the help."""

    def number(text: str | int) -> int:
        if not (str(text).isdecimal() and least <= int(text) <= most):
            raise ValueError(f'"{text}" is not a whole number from {least} to {most}')
        return int(text)

    return number


NODE_COUNT = whole(0, 5000)


def agent_name(text: str) -> str:
    """Validates a node agent's name, which must leave room for a number in its nodes' names."""
    if not re.fullmatch("[a-z0-9]([-a-z0-9]{0,56}[a-z0-9])?", text):
        raise ValueError("use at most 58 lower-case letters, digits and '-', with no '-' at either end")
    if text == "node":
        raise ValueError("node-1, node-2 and so on belong to the unnamed agent")
    return text


def checked_by(parse: Callable[[str], object]) -> Callable[[str], str]:
    """A type that keeps the text as it is, and refuses it as a wrong command line if `parse` raises `ValueError`."""

    def checked(text: str) -> str:
        parse(text)
        return text

    return checked


def controller_list(text: str) -> str:
    if text not in ("", "*"):  # The defaults need no import.
        import_module("minikube_py.controllers").chosen(text)
    return text


def duration(text: str) -> float:
    from minikube_py.api.meta.times import parse_duration

    return parse_duration(text)


def timeout_option(default: str, help: str = "How long to wait; 0 means no limit.") -> Callable[[F], F]:
    return click.option("--timeout", type=duration, default=default, metavar="DURATION", show_default=True, help=help)


def not_empty(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    # An unset shell variable must not turn `-n "$NAMESPACE"` into the default namespace.
    if value == "":
        raise click.BadParameter("it is empty")
    return value


dir_option = click.option(
    "--dir",
    type=click.Path(file_okay=False),
    callback=not_empty,
    metavar="DIR",
    help="The cluster's folder. [env: MKP_DIR]",
)
kubeconfig_option = click.option(
    "--kubeconfig", type=click.Path(), callback=not_empty, metavar="FILE", help="Use the cluster that this file names."
)
target_options = stacked(
    click.option(
        "-n", "--namespace", callback=not_empty, metavar="NAME", help="The namespace. [default: the kubeconfig's]"
    ),
    dir_option,
    kubeconfig_option,
)

selector_option = click.option(
    "-l", "--selector", default="", metavar="LABELS", help="Only the objects with these labels, as in app=web."
)
field_selector_option = click.option(
    "--field-selector", default="", metavar="FIELDS", help="Only the objects with these fields, as in type=Warning."
)
all_option = click.option("--all", "everything", is_flag=True, help="Every object of the type.")
all_namespaces_option = click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")
manifest_options = stacked(
    click.option(
        "-f",
        "--filename",
        "sources",
        multiple=True,
        type=click.Path(allow_dash=True, readable=False),
        help="A YAML or JSON file, a folder of them, or - for standard input. May be repeated.",
    ),
    click.option(
        "-k",
        "--kustomize",
        "kustomization",
        type=click.Path(readable=False),
        callback=not_empty,
        metavar="DIR",
        help="A folder with a kustomization.yaml, in place of -f. It needs kustomize or kubectl.",
    ),
    click.option("-R", "--recursive", is_flag=True, help="With -f, look in subfolders too."),
)
file_options = stacked(manifest_options, selector_option)
dry_run_option = click.option(
    "--dry-run",
    cls=OptionalValue,
    type=click.Choice(list(DRY_RUN_SUFFIXES)),
    default="none",
    flag_value="client",
    help="Show what would happen, and store nothing.",
)
