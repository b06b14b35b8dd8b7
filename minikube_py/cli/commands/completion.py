"""`mkp completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {each.name: each for each in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, types and names.

    \b
      bash, in ~/.bashrc:   source <(mkp completion bash)
      zsh, in ~/.zshrc:     source <(mkp completion zsh)
      fish, in config.fish: mkp completion fish | source
    """
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "mkp", "_MKP_COMPLETE").source())
