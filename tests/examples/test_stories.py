"""Runs the commands in each example's README, and compares what they print with what it shows."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.processes import PATIENCE, process_cluster
from tests.support.programs import MKP, program

EXAMPLES = Path(__file__).parents[2] / "examples"
STORIES = ["rolling-update", "blue-green", "bad-release", "node-death", "autoscaling", "operator"]

STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
VARYING = {
    r"\d{4}-\d\d-\d\dT[\d:]+Z": "TIME",
    r"(?<=[0-9a-z]{6})-[0-9a-z]{5}\b": "-SUFFIX",
    r"\b(\d+[smh])+(?=$| ahead| +v\d)": "AGE",
    r" +": " ",
}


def steady(text):
    """Without what differs from run to run."""
    text = re.sub(r"^\S+ of \S+ \(\d+%\)\n", "", text, flags=re.MULTILINE)  # The progress of a long advance.
    for pattern, stand_in in VARYING.items():
        text = re.sub(pattern, stand_in, text, flags=re.MULTILINE)
    return text


def outputs(folder, commands, scratch):
    """Of each command in turn. One that ends in `&` runs beside the rest."""
    needs_kubectl = any(each.startswith("kubectl") for each in commands)
    programs = [MKP, program("kubectl")] if needs_kubectl else [MKP]
    path = os.pathsep.join([*map(os.path.dirname, programs), os.environ["PATH"]])
    with process_cluster(scratch, "--single-process") as cluster, ExitStack() as stack:
        variables = {"PATH": path, "KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(scratch / "cache")}
        options = {"shell": True, "cwd": folder, "env": cluster.environment | variables, "text": True}
        for command in commands:
            if command.endswith("&"):
                stack.callback(stack.enter_context(subprocess.Popen(f"exec {command[:-1]}", **options)).terminate)
                yield ""
            else:
                yield subprocess.run(f"{command} 2>&1", stdout=subprocess.PIPE, timeout=PATIENCE, **options).stdout


@pytest.mark.parametrize("story", STORIES)
def test_a_story_goes_as_it_is_told(story, tmp_path):
    commands, shown = zip(*STEP.findall((EXAMPLES / story / "README.md").read_text()), strict=True)
    printed = list(outputs(EXAMPLES / story, commands, tmp_path))

    for command, expected, actual in zip(commands, shown, printed, strict=True):
        assert steady(actual) == steady(expected), command


def test_every_example_is_listed():
    listed = re.findall(r"^\| \[(.*?)\]", (EXAMPLES / "README.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(each.parent.name for each in EXAMPLES.glob("*/README.md"))
