import os
import shutil

import pytest

from tests.web.running import Running


@pytest.fixture(scope="session")
def workbench(tmp_path_factory):
    running = Running(tmp_path_factory.mktemp("workbench"), "--no-browser")
    yield running
    running.stop()


# Playwright holds the thread's event loop, which other tests need back.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    assert chromium, "CI needs Chromium"
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_context(viewport={"width": 1280, "height": 800})


@pytest.fixture
def page(browser, workbench):
    """Fails its test on a script error, a breach of the content policy, or a request elsewhere."""
    page, faults = browser.new_page(), []
    home = workbench.link.partition("?")[0]
    # A first run compiles its kernels.
    page.set_default_timeout(90_000)
    page.on("pageerror", faults.append)
    # A test that expects a question takes it from here. The answer is no, unless it agrees.
    page.asked, page.agrees = [], False

    def answer(dialog):
        if dialog.type == "beforeunload":
            dialog.accept()
        else:
            page.asked.append(dialog.message)
            (dialog.accept if page.agrees else dialog.dismiss)()

    page.on("dialog", answer)
    page.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
    page.on("request", lambda asked: asked.url.startswith(home) or faults.append(asked.url))
    page.goto(workbench.link)
    page.wait_for_selector(".drop")
    yield page
    page.close()
    assert not faults + page.asked
