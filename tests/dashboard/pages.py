"""What a user does on the Watcher pages."""

from playwright.async_api import expect


async def visit(page, title):
    await page.get_by_role("navigation").get_by_role("link", name=title).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(title)


async def begin(page, noun):
    await visit(page, f"{noun.capitalize()}s")
    await page.get_by_role("link", name=f"New {noun}").click()


def field(page, label):
    return page.get_by_role("form").get_by_label(label, exact=True)


async def fill(page, values):
    """By label: True or False ticks or clears a box, and a list is entered word by word."""
    for label, value in values.items():
        if isinstance(value, bool):
            await field(page, label).set_checked(value)
        elif isinstance(value, list):
            for word in value:
                await field(page, label).fill(word)
                await page.keyboard.press("Enter")
        else:
            await field(page, label).fill(value)


async def add_pair(page, noun, name, value):
    await press(page, f"Add a {noun}")
    await fill(page, {f"Name of {noun} 1": name, f"Value of {noun} 1": value})


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def save(page, button="Save changes"):
    await press(page, button)
    await expect(page.get_by_role("form")).to_have_count(0)


async def remove(page, noun):
    await press(page, "Delete")
    await save(page, f"Delete {noun}")


def changes(page):
    return page.get_by_role("table", name="Intercepted changes").locator("tbody tr")
