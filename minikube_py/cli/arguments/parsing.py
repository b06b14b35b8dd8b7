"""Reading a command line as kubectl does, where click would read it otherwise."""

import re
from itertools import pairwise, takewhile
from typing import Any

import click

from minikube_py.cli.arguments.options import OptionalValue
from minikube_py.cli.output.failures import reporting_failures
from minikube_py.cli.output.kubectl_hints import unknown_command

DASHES = ("-", "\N{EN DASH}", "\N{EM DASH}")
_CASCADE_FORMS = "write --cascade=orphan, --cascade=foreground or --cascade=background"


class CommandGroup(click.Group):
    """A command group that forwards its options to the subcommand, and reports failures."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with reporting_failures(ctx):
            for word in args:
                if re.match("[\N{EN DASH}\N{EM DASH}]-?[a-zA-Z]", word) and not ctx.resilient_parsing:
                    ctx.fail(f'"{word}" starts with a typographic dash: type - or -- in its place')
            # In `-o=json`, click would keep the `=`.
            return super().parse_args(ctx, [re.sub(r"^(-[a-zA-Z])=(?=.)", r"\1", word) for word in args])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and args[0] not in (known := self.list_commands(ctx)) and args[0][:1] != "-":
            ctx.fail(unknown_command(ctx.command.name, args[0], known))
        name, command, rest = super().resolve_command(ctx, args)
        forwarded = [f"--{option}={value}" for option, value in ctx.params.items() if value is not None]
        if command and not ctx.resilient_parsing:
            _refuse_detached_values(ctx, command, rest)
        respelt = _spellings(command) if command else {}
        return name, command, forwarded + [each for word in rest for each in respelt.get(word, [word])]

    def invoke(self, ctx: click.Context) -> Any:
        with reporting_failures(ctx):
            return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_section(ctx, formatter, "Commands", self.list_commands(ctx))

    def format_section(
        self, ctx: click.Context, formatter: click.HelpFormatter, heading: str, names: list[str]
    ) -> None:
        """Lists commands under a heading. A long summary is wrapped, where click would cut it off."""
        commands = [(name, self.get_command(ctx, name)) for name in names]
        with formatter.section(heading):
            formatter.write_dl([(name, each.get_short_help_str(120)) for name, each in commands if each])


def _refuse_detached_values(ctx: click.Context, command: click.Command, words: list[str]) -> None:
    """Refuses `--cascade orphan` and the like: the value would count as a name, and the flag's default would apply."""
    values = {
        name: option.type.choices if isinstance(option.type, click.Choice) else ("true", "false")
        for option in command.params
        if isinstance(option, OptionalValue) or (isinstance(option, click.Option) and option.is_flag)
        for name in option.opts
    }
    for flag, word in pairwise(takewhile("--".__ne__, words)):
        is_value = word.lower() in values.get(flag, ())
        # A misspelt value of --cascade must not delete with the default, so no word at all may follow that flag.
        if is_value or (flag == "--cascade" and flag in values and not word.startswith("-")):
            fix = f"join it to its flag with =, as in {flag}={word.lower()}"
            problem = f'unexpected argument "{word}": {fix if is_value else _CASCADE_FORMS}'
            raise click.UsageError(problem, click.Context(command, ctx, command.name))


def _spellings(command: click.Command) -> dict[str, list[str]]:
    """What to give click for each of kubectl's ways to write a flag."""
    spellings: dict[str, list[str]] = {}
    for option in command.params:
        if isinstance(option, OptionalValue):
            # Otherwise the `pod` of `delete --wait pod web` would be taken for the flag's value.
            spellings |= {name: [f"{option.opts[0]}={option.flag_value}"] for name in option.opts}
        elif isinstance(option, click.Option) and option.is_flag:
            for name in option.opts:
                spellings |= {f"{name}=true": [name], f"{name}=false": option.secondary_opts[:1]}
    return spellings
