"""A dashboard on an in-process cluster, and a Chromium to open it in."""

import json
import signal
import subprocess
import sys

import psutil
import pytest
from playwright.async_api import async_playwright, expect

from minikube_py.dashboard.server import serving
from tests.support.processes import PATIENCE
from tests.support.programs import program


@pytest.fixture
async def dashboard(cluster):
    async with serving(cluster.client) as guard:
        yield guard


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """The address of one Chromium for all tests. Each has its own event loop, so the browser is in a server."""
    options = {"executablePath": str(program("chromium", "`apt-get install chromium` fetches it")), "host": "127.0.0.1"}
    (config := tmp_path_factory.mktemp("chromium") / "options.json").write_text(json.dumps(options))
    command = [sys.executable, "-m", "playwright", "launch-server", "--browser", "chromium", "--config", config]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            for driver in server.children():  # It closes the browser, and then the command ends.
                driver.send_signal(signal.SIGINT)


@pytest.fixture
async def tab(chromium):
    """A blank page. An exception in it, or a breach of the Content-Security-Policy, fails the test."""
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright, await playwright.chromium.connect(chromium) as browser:
        page, faults = await (await browser.new_context()).new_page(), []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
        assert not faults


@pytest.fixture
async def page(dashboard, tab):
    await tab.goto(dashboard.new_link())
    await expect(tab.get_by_role("status", name="Connection")).to_have_text("Live")
    return tab
