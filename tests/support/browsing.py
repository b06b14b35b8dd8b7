"""Opening the dashboard at a place."""

from playwright.async_api import expect


async def open_at(tab, dashboard, place):
    await tab.goto(dashboard.new_link())
    await expect(tab.get_by_role("status", name="Connection")).to_have_text("Live")
    await tab.goto(f"{dashboard.address}/#/{place}")
