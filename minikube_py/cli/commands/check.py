"""`mkp check`."""

import asyncio
import logging
import os
from collections.abc import Sequence
from functools import partial

import click

from minikube_py.cli.arguments.options import NODE_COUNT, manifest_options, not_empty
from minikube_py.cli.output.failures import failure_text, for_this_command
from minikube_py.cli.output.terminal import plain, warn

_PATH = click.Path(allow_dash=True, readable=False)
_FOUND, _COULD_NOT_CHECK = 1, 2


@click.command(context_settings={"allow_extra_args": True})
@manifest_options
@click.option("-n", "--namespace", callback=not_empty, metavar="NAME", help="The namespace. [default: default]")
@click.option(
    "--on", multiple=True, type=_PATH, help="Manifests or a snapshot of what is there already. May be repeated."
)
@click.option(
    "--from", "earlier", multiple=True, type=_PATH, help="Install these first, then upgrade. May be repeated."
)
@click.option("--drain", is_flag=True, help="Then drain each node in turn.")
@click.option(
    "--nodes", type=NODE_COUNT, metavar="N", help="How many nodes to simulate. [default: those of --on, or 3]"
)
@click.option(
    "-o", "--output", type=click.Choice(["text", "json", "junit", "sarif"]), default="text", help="The format."
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.pass_context
def check(
    ctx: click.Context,
    sources: Sequence[str],
    kustomization: str | None,
    recursive: bool,
    namespace: str | None,
    on: Sequence[str],
    earlier: Sequence[str],
    drain: bool,
    nodes: int | None,
    output: str,
    strict: bool,
) -> None:
    """Say whether manifests would install, by trying them on a cluster in memory.

    It needs no cluster and touches none. It exits 0, 1 if it finds an error, or 2 if it could not check.

    \b
      mkp check -f deploy/ --from released/ --drain
      helm template ./chart | mkp check -f -
    """
    from minikube_py.actions.manifests.documents import BadManifests
    from minikube_py.actions.manifests.kustomize import has_kustomization
    from minikube_py.api.meta.names import dns_label
    from minikube_py.check.baseline import read_baseline
    from minikube_py.check.reading import read_release
    from minikube_py.check.run import check as run
    from minikube_py.cli.arguments.files import chosen_sources, reading_from
    from minikube_py.cli.output.reports import print_report

    sources = chosen_sources(sources, kustomization, recursive)
    if [*dict.fromkeys(sources), *on, *earlier].count("-") > 1:
        raise click.UsageError("only one of -f, --on and --from can read standard input")
    if namespace and (complaints := list(dns_label(namespace))):
        raise click.UsageError(f'"{namespace}" is not the name of a namespace: {complaints[0]}')
    if not os.environ.get("MKP_DEBUG"):
        logger = logging.getLogger("minikube_py")
        ctx.call_on_close(partial(logger.setLevel, logger.level))
        logger.setLevel(logging.CRITICAL)  # What controllers fail at is in the findings.
    try:
        with reading_from([*sources, *on, *earlier]):
            release = read_release(sources, recursive=recursive, kustomized=bool(kustomization))
            baseline = read_baseline(on, recursive=recursive)
            is_kustomized = all(map(has_kustomization, earlier))
            former = read_release(earlier, recursive=recursive, kustomized=is_kustomized) if earlier else None
        if former and former.unreadable:
            raise BadManifests(former.mistakes)
        report = asyncio.run(
            run(release, baseline=baseline, earlier=former, namespace=namespace, nodes=nodes, drain=drain)
        )
    except Exception as error:
        if os.environ.get("MKP_DEBUG"):
            raise
        warn(failure_text(error))
        ctx.exit(_COULD_NOT_CHECK)
    for notice in report.notices:
        warn(plain(f"Not set up as written: {notice}"))
    findings = [each._replace(message=for_this_command(each.message)) for each in report.findings]
    print_report(report._replace(findings=findings), output, strict=strict)
    if any(strict or each.severity == "error" for each in report.findings):
        ctx.exit(_FOUND)
