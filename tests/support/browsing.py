"""Opening the dashboard at a place, or as someone with few rights."""

from playwright.async_api import expect

from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client


def client_for(cluster, user, **options):
    return Client(LocalTransport(cluster.server, User(user, ("system:authenticated",))), **options)


async def open_at(tab, dashboard, place):
    await tab.goto(dashboard.new_link())
    await expect(tab.get_by_role("status", name="Connection")).to_have_text("Live")
    await tab.goto(f"{dashboard.address}/#/{place}")
