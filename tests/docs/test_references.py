"""What the manual names exists: pages, headings, files, commands, flags and controllers."""

import ast
import re

import click
import pytest

from controllers import loops
from minikube_py.cli import main
from minikube_py.cluster.envtest.flags import ACCEPTED
from tests.docs.pages import PAGES, ROOT, prose, steps
from tests.surface.surface import PINNED

FLAG = r"(?<![\w.-])(--[a-z][a-z-]*[a-z]|-[A-Za-z])(?![\w*-])"
# Named without their programs: kubectl and etcd.
FOREIGN_FLAGS = {"--as", "--auto-compaction-retention", "--max-request-bytes"}

each_page = pytest.mark.parametrize("page", PAGES)


def quoted(page):
    return [" ".join(each.split()) for each in re.findall(r"`([^`]+)`", prose(page))]


def links(page):
    """The file and the anchor of each relative one."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / path if path else ROOT / page).resolve(), anchor


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def subcommands(command):
    context = click.Context(command)
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    return {name: command.get_command(context, name) for name in names}


def flags(command):
    return {"-h", "--help", *(name for each in command.params for name in each.opts + each.secondary_opts)}


def all_flags(command):
    return flags(command).union(*map(all_flags, subcommands(command).values()))


def unknown_in(line):
    """Of what follows `mkp`. A word in capitals stands for any."""
    command, words = main, line.split()
    while words and (known := subcommands(command)) and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        if (word := words.pop(0)) not in known:
            return [word]
        command = known[word]
    return [flag for flag in re.findall(FLAG, " ".join(words)) if flag not in flags(command)]


@each_page
def test_its_links_lead_somewhere(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [(path, anchor) for path, anchor in links(page) if anchor and anchor not in anchors(path)] == []


@each_page
def test_its_command_lines_exist(page):
    texts = quoted(page) + [step.text for step in steps(page) if step.language == "sh"]
    lines = [line for text in texts for line in re.findall(r"(?:^|[(|] ?)mkp ([^|#)\\]*)", text)]
    lines += [text for text in quoted(page) if text.split()[0] in subcommands(main)]
    assert {line: unknown for line in lines if (unknown := unknown_in(line))} == {}


@each_page
def test_the_flags_that_it_names_alone_exist(page):
    known = all_flags(main) | set(re.findall(r"pytest option (\S+)", PINNED.read_text())) | FOREIGN_FLAGS
    known |= {f"--{name}" for name in ACCEPTED if page == "docs/envtest.md"}
    assert {flag for text in quoted(page) if text.startswith("-") for flag in re.findall(FLAG, text)} <= known


@each_page
def test_the_files_and_make_targets_that_it_names_exist(page):
    text = "\n".join(quoted(page) + [step.text for step in steps(page) if step.language == "sh"])
    paths = re.findall(r"(?<![\w/.-])(?:bench|controllers|examples|minikube_py|proto|scripts|tests)/[\w./-]+", text)
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)

    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert set(re.findall(r"^make ([a-z-]+)", text, re.MULTILINE)) <= set(targets)


def test_a_wrong_command_or_flag_is_caught():
    assert unknown_in("node drain NAME --force") == []
    assert unknown_in("node empty NAME") == ["empty"]
    assert unknown_in("up [--force] -x") == ["--force", "-x"]


def test_the_readme_lists_every_page():
    assert set((ROOT / "docs").glob("*.md")) <= {path for path, _ in links("README.md")}


def test_every_example_is_listed():
    listed = re.findall(r"^\| \[(.*?)\]", prose("examples/README.md"), re.MULTILINE)
    assert sorted(listed) == sorted(each.parent.name for each in ROOT.glob("examples/[!.]*/README.md"))


def test_every_controller_is_listed():
    names = re.findall(r"^\| (`.*?) \|", prose("docs/controllers.md").split("\n## ")[0], re.MULTILINE)
    assert sorted(re.findall(r"`(.*?)`", " ".join(names))) == sorted(loops())


def test_every_command_is_listed():
    assert set(subcommands(main)) <= set(quoted("docs/cli.md"))


def defined_in(path):
    """The names of a file's functions, classes and methods."""
    found = ast.parse(path.read_text()).body
    members = {
        f"{each.name}.{getattr(inner, 'name', '')}"
        for each in found
        if isinstance(each, ast.ClassDef)
        for inner in each.body
    }
    return {getattr(each, "name", "") for each in found} | members


def test_each_name_in_the_tour_is_defined_in_the_file_that_it_links_to():
    cited = re.findall(r"\[`([\w.]+)`\]\(([^)]+\.py)\)", prose("docs/tour.md"))
    assert len(cited) > 40
    assert [(name, path) for name, path in cited if name not in defined_in(ROOT / "docs" / path)] == []
