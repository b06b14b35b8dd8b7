"""`-k`, on the commands that take `-f`."""

from pathlib import Path

import pytest

from tests.support.programs import program

GENERATOR = "configMapGenerator: [{name: made, literals: [a=%s], options: {disableNameSuffixHash: true}}]\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(program("kubectl")).parent))
    (tmp_path / "kustomization.yaml").write_text(GENERATOR % "1")
    return tmp_path


def test_apply_get_diff_and_delete(mkp, folder):
    assert mkp("apply", "-k", folder) == "configmap/made created\n"
    assert mkp("get", "-k", folder, "-o", "name") == "configmap/made\n"

    (folder / "kustomization.yaml").write_text(GENERATOR % "2" + "commonLabels: {a: b}")
    changed = mkp.run("diff", "-k", folder)
    assert changed.exit_code == 1 and "+  a: '2'" in changed.stdout.replace('"', "'")
    assert f"Warning: {folder}: 'commonLabels' is deprecated" in changed.stderr

    assert "deleted" in mkp("delete", "-k", folder)
    assert "not found" in mkp.fails("get", "configmap/made")


def test_kustomize_is_preferred_and_its_failure_is_shown(mkp, folder, monkeypatch):
    (folder / "kustomize").write_text('#!/bin/sh\necho "no $1 today" >&2; exit 1')
    (folder / "kustomize").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")

    assert f"{folder}: `kustomize build` failed: no build today" in mkp.fails("apply", "-k", folder)


def test_mistakes(mkp, folder, monkeypatch):
    assert "mkp apply -k FOLDER" in mkp.fails("apply", "-f", folder)
    assert "cannot be used with -f or -R" in mkp.fails("delete", "-k", folder, "-f", folder)
    assert "not a folder with a kustomization.yaml" in mkp.fails("apply", "-k", folder / "missing")
    (folder / "kustomization.yaml").write_text("resources: [missing.yaml]")
    assert "`kubectl kustomize` failed: " in (said := mkp.fails("apply", "-k", folder)) and "missing.yaml" in said
    (folder / "kustomization.yaml").write_text("resources: []")
    assert "there are no objects in it" in mkp.fails("apply", "-k", folder)
    monkeypatch.setenv("PATH", str(folder))
    assert "needs kustomize or kubectl, and neither is on the PATH" in mkp.fails("apply", "-k", folder)
