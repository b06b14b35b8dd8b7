"""Every fenced block of the manual is run, or is listed here with the reason. `reader.py` has the rules."""

import re
from dataclasses import replace

import pytest

from tests.docs.pages import PAGES, Step, steps
from tests.docs.reader import is_as_shown, reading
from tests.support.confined import needs_confinement

INSTALLS = "it needs a package index"
GO = "it needs a Go project: tests/cluster/envtest starts the folder as envtest does"
WATCHERS = "tests/e2e/test_watcher_examples.py runs it, with a server for the alert"

# By page, and then by how the command or block begins.
NOT_RUN = {
    "README.md": {"make demo": INSTALLS, "make test": "it is this run", "KUBEBUILDER_ASSETS": GO},
    "docs/architecture.md": {" kubectl, Helm": "it is a diagram"},
    "docs/check.md": {"repos:": "it is a part of pre-commit's settings; tests/check runs the hook's command"},
    "docs/cli.md": {"source <(mkp completion zsh)": "it needs zsh", "mkp completion fish": "it needs fish"},
    "docs/envtest.md": {"KUBEBUILDER_ASSETS": GO},
    "docs/etcd.md": {"pip install": INSTALLS, "extensions:": "it is a part of a kubeconfig"},
    "docs/explore.md": {"$ pytest": "it is part of a report, which tests/testing/test_explore.py checks"},
    "docs/simulation.md": {"make simulate": "it takes minutes", ".venv/bin/python": "tests/simulation runs the seeds"},
    "examples/charts/README.md": {"helm": "it downloads a chart; tests/tools has charts of the same shape"},
    "examples/operator-kopf/README.md": {"pip install": INSTALLS, "pytest": "the examples' tests are part of this run"},
    "examples/shop/README.md": {"pytest": "the examples' tests are part of this run"},
    "examples/watchers/README.md": {"mkp": WATCHERS, "kubectl": WATCHERS},
}


def to_run(page):
    return [step for step in steps(page) if not step.text.startswith(tuple(NOT_RUN.get(page, ())))]


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)])
def test_a_page_goes_as_it_is_told(page, tmp_path, request):
    told = to_run(page)
    assert not [step for step in told if step.language not in ("sh", "yaml", "python")], "run it, or add it to NOT_RUN"
    if page == "docs/your-code.md":
        needs_confinement()

    def on_our_etcd(_):
        return request.getfixturevalue("shared_etcd").url()

    with reading(page, tmp_path) as reader:
        reader.follow([replace(step, text=re.sub(r"etcd://[^/\s]+", on_our_etcd, step.text)) for step in told])


@pytest.mark.parametrize("page", NOT_RUN)
def test_what_is_excused_is_still_on_its_page(page):
    assert [start for start in NOT_RUN[page] if not any(step.text.startswith(start) for step in steps(page))] == []


@pytest.mark.parametrize(
    "step",
    [
        Step("sh", "false | cat"),
        Step("sh", "true  # Exits with 1."),
        Step("sh", "echo one", shown="two\n"),
        Step("sh", "false &", shown="ready\n"),
        Step("yaml", "kind: Nothing\n"),
        Step("python", "def test_it():\n    assert False\n"),
    ],
    ids=lambda step: step.text.split("\n")[0],
)
def test_a_wrong_example_is_caught(step, tmp_path):
    starts_its_own = Step("sh", "mkp up --help")
    with reading("README.md", tmp_path) as reader, pytest.raises(AssertionError, match=r"(?i)false|true|one|nothing"):
        reader.follow([starts_its_own, step])


def test_dots_stand_for_text_within_a_line_or_for_whole_lines():
    assert is_as_shown("a\nb\nc d\n", "...\nc ...\n")
    assert not is_as_shown("c d\ne\n", "c ...\n")
    assert not is_as_shown("a\nb\n", "...\na\n")
