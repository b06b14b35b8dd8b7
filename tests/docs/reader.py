"""Does what a page says, from top to bottom, in a folder that holds a copy of the examples.

| Block     | What is done with it                                                                              |
| --------- | ------------------------------------------------------------------------------------------------- |
| `sh`      | Each line is run, and must exit with 0, or as a comment "Exits with N" says. Variables carry on.  |
| `console` | The same, and it must print what is shown. `...` stands for any text, or alone for any lines.     |
| `yaml`    | It is saved if its first line is a comment with a file's name, and is otherwise applied.          |
| `python`  | A page's blocks are one file, run last: by pytest if it has a test, and otherwise as a script.    |

A command that ends in `&`, or whose comment says "until Ctrl-C", must say something and then keep running.
"""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.docs.pages import ROOT
from tests.support.processes import PATIENCE, wait_for
from tests.support.programs import MKP, program

_USERS_OWN = ("KUBE", "HELM_", "MKP_", "XDG_", "PYTEST_")
_RESTORE = "source ~/variables"
_VARYING = {
    r"^\S+ of \S+ \(\d+%\)\n": "",  # The progress of a long advance.
    r"\d{4}-\d\d-\d\dT[\d:]+Z": "TIME",
    r"(?<=[0-9a-z]{6})-[0-9a-z]{5}\b": "-SUFFIX",
    r"\b(\d+[smh])+(?=$| ahead| +v\d)": "AGE",
    r"^\d+ +\+\S+": "REVISION AFTER",
    r"bound to node-\d": "bound to NODE",
    r" +": " ",
}


def steady(text):
    """Without what differs from run to run."""
    for pattern, stand_in in _VARYING.items():
        text = re.sub(pattern, stand_in, text, flags=re.MULTILINE)
    return text


def is_as_shown(printed, shown):
    lines = [
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in steady(shown).splitlines()
    ]
    return bool(re.fullmatch("".join(lines), steady(printed)))


class Reader:
    def __init__(self, scratch, folder, stack):
        self._scratch, self._folder, self._stack = scratch, folder, stack
        (scratch / "variables").touch()
        self._beside = {}
        # With no kubeconfig at all, a page that forgot `mkp env` would send kubectl to whatever has port 8080.
        (scratch / "unset").write_text("The page has not run mkp env")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_USERS_OWN)}
        self._environment = inherited | {
            "PATH": os.pathsep.join([os.path.dirname(MKP), os.environ["PATH"]]),
            "HOME": str(scratch),
            "TMPDIR": str(scratch),
            "MKP_DIR": str(scratch / "cluster"),
            "KUBECONFIG": str(scratch / "unset"),
            "BROWSER": "true",
            "PYTHONUTF8": "1",
        }

    def follow(self, steps):
        text = "\n".join(step.text for step in steps)
        code = "\n".join(re.sub(r"#.*", "", step.text) for step in steps)
        for name in sorted(set(re.findall(r"\b(kubectl|helm)\b", code))):
            self._environment["PATH"] = self._with(program(name))
        python = "\n\n".join(step.text for step in steps if step.language == "python")
        has_tests = "def test_" in python
        others = [step for step in steps if step.language != "python"]
        first = re.search(r"^(mkp \S+|kubectl|helm)", text, re.MULTILINE)
        if (others or not has_tests) and not (first and first[1] == "mkp up"):
            self.run("mkp up --single-process")
            self.run('eval "$(mkp env)"')
        for step in others:
            {"sh": self._command, "yaml": self._manifest}[step.language](step)
        if python:
            (self._folder / "page.py").write_text(python)
            self.run("python -m pytest -q page.py" if has_tests else "python page.py")
        for process, output in self._beside.items():
            assert process.poll() is None, output.read_text()

    def run(self, command, given=""):
        script = f"{_RESTORE}; trap 'export -p > ~/variables' EXIT; set -a -o pipefail\n{command}"
        with self._start(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                printed = process.communicate(given, timeout=PATIENCE)[0]
            finally:
                process.kill()
        status = re.search(r"# Exits with (\d+)", command)
        assert process.returncode == (int(status[1]) if status else 0), f"$ {command}\n{given}{printed}"
        return printed

    def _command(self, step):
        if step.text.endswith("&") or "until Ctrl-C" in step.text:
            self._run_beside(step.text.removesuffix("&"), step.shown)
        else:
            printed = self.run(step.text)
            assert step.shown is None or is_as_shown(printed, step.shown), f"$ {step.text}\n{printed}"

    def _run_beside(self, command, shown):
        output = self._scratch / f"beside-{len(self._beside)}.log"
        with output.open("w") as file:
            process = self._start(f"{_RESTORE}\nexec {command}", stdin=subprocess.DEVNULL, stdout=file)
        self._stack.callback(self._stack.enter_context(process).terminate)
        self._beside[process] = output

        def has_spoken():
            assert process.poll() is None, f"$ {command}\n{output.read_text()}"
            return output.read_text() if shown is None else shown in output.read_text()

        wait_for(has_spoken, f"`{command}` to print {shown or 'something'}")

    def _manifest(self, step):
        if named := re.match(r"# (\S+\.yaml)\n", step.text):
            (self._folder / named[1]).write_text(step.text)
        else:
            self.run("mkp apply -f -", step.text)

    def _start(self, script, **streams):
        options = {"cwd": self._folder, "env": self._environment, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(["bash", "-c", script], **options, **streams)

    def _with(self, path):
        """Our own programs stay first: the folder of an outside one may hold a Python too."""
        ours, _, rest = self._environment["PATH"].partition(os.pathsep)
        return os.pathsep.join([ours, os.path.dirname(path), rest])


@contextmanager
def reading(page, scratch):
    """A page of the examples is read in its own folder. Whatever it started is stopped after the block."""
    shutil.copytree(ROOT / "examples", scratch / "examples")
    folder = scratch / Path(page).parent if page.startswith("examples/") else scratch
    try:
        with ExitStack() as stack:
            yield Reader(scratch, folder, stack)
    finally:
        for own in list(scratch.rglob("mkp-cluster")):
            subprocess.run([MKP, "down", "--dir", own.parent], check=True)
