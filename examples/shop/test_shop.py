"""The manifests run shop.py from this folder in place of their image."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from urllib.request import urlopen

import pytest

HERE = Path(__file__).parent
API = (HERE / "api.yaml").read_text()

pytestmark = pytest.mark.mkp(allow_processes=True, timeout=120)


@pytest.fixture
def shop(mkp):
    """The URL that takes orders."""
    mkp.run_image("shop:*", [sys.executable, "shop.py"], working_dir=HERE)
    mkp.apply([HERE / "shop.yaml", API])
    mkp.wait_for("job/migrate", "Complete")
    mkp.wait_for("deployment/api", is_rolled_out)
    return f"http://{mkp.port_forward('svc/web', 80)}/orders"


def is_rolled_out(deployment):
    status = deployment["status"]
    counts = {status["replicas"], status["updatedReplicas"], status["readyReplicas"]}
    return status["observedGeneration"] == deployment["metadata"]["generation"] and counts == {2}


@contextmanager
def steady_orders(url):
    """Orders before, during and after the block, and gives the answers. One that fails, fails the test."""
    orders, done = [], Event()

    def order():
        with urlopen(url, data=b"") as answer:
            orders.append(json.load(answer))

    def keep_ordering():
        while not done.wait(0.01):
            order()

    order(), order()
    with ThreadPoolExecutor() as pool:
        ordering = pool.submit(keep_ordering)
        try:
            yield orders
        finally:
            done.set()
        ordering.result()
    order(), order()


def test_a_rolling_update_drops_no_order(mkp, shop):
    assert mkp.logs("job/migrate") == "made the table orders\n"

    with steady_orders(shop) as orders:
        mkp.apply(API.replace("shop:1", "shop:2").replace("value: one", "value: two"))
        mkp.wait_for("deployment/api", is_rolled_out)
        mkp.wait_for(lambda: len(mkp.list("pods", selector="app=api")) == 2)

    assert (orders[0]["release"], orders[-1]["release"]) == ("one", "two")
    assert len({order["pod"] for order in orders}) == 4
    assert [order["number"] for order in orders] == list(range(1, len(orders) + 1))  # All four shared the claim.


def test_a_broken_release_is_held_back(mkp, shop):
    def refusals():
        return [each for each in mkp.list("events") if "statuscode: 503" in each["message"] and is_new(each)]

    def is_new(event):
        return event["involvedObject"]["name"] not in old_pods

    old_pods = [pod["metadata"]["name"] for pod in mkp.list("pods")]
    with steady_orders(shop) as orders:
        mkp.apply(API.replace("value: one", "value: two").replace("shop.db", "typo.db"))
        broken = mkp.wait_for(refusals)[0]["involvedObject"]["name"]
        mkp.wait_for(lambda: "no such table: orders" in mkp.logs(broken))

    assert {order["release"] for order in orders} == {"one"}
    mkp.settle()
    status = mkp.get("deployment/api")["status"]
    assert (status["readyReplicas"], status["updatedReplicas"], status["unavailableReplicas"]) == (2, 1, 1)
