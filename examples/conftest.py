"""Finds the programs that an example needs, in mkp's own test run. A run from an example's folder does not load it."""

import os

import pytest


@pytest.fixture(autouse=True)
def _programs(request, monkeypatch):
    # Not at the top: tests/conftest.py must first register these for the rewriting of asserts.
    from tests.support.confined import needs_confinement
    from tests.support.programs import program

    if any(each.kwargs.get("allow_processes") for each in request.node.iter_markers("mkp")):
        needs_confinement()
    if "chart" in request.path.name:
        monkeypatch.setenv("PATH", os.path.dirname(program("helm")), prepend=os.pathsep)
