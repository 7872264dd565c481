"""Fixtures that open a page in a real browser."""

import shutil

import pytest

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a file, by default page.html. It must ask for nothing else, and raise no error."""
    page, events, opened = browser.new_page(has_touch=True, viewport=DESKTOP), [], set()
    page.on("request", lambda request: events.append(request.url))
    page.on("console", events.append)
    page.on("pageerror", events.append)

    def visit(path=tmp_path / "page.html"):
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield visit
    assert set(events) == opened
    page.close()


def fits(page):
    """Whether the page needs no scrolling sideways."""
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
