import shutil
from pathlib import Path

import pytest

SITE = Path(__file__).parents[2] / "_build/html"


@pytest.fixture(scope="package")
def site():
    assert SITE.is_dir(), "Build the book first."
    return SITE


@pytest.fixture(scope="package")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(chromium, site):
    """Open a page from its folder, and fail on any console error or request for anything else."""
    faults, contexts = [], []

    def note_failure(asked):
        if asked.failure != "net::ERR_ABORTED":  # leaving a page cancels a figure still loading
            faults.append(f"{asked.url}: {asked.failure}")

    def open_page(name, width=1366, scheme="light", **device):
        device |= {"viewport": {"width": width, "height": 844}, "color_scheme": scheme}
        contexts.append(chromium.new_context(offline=True, **device))
        page = contexts[-1].new_page()
        inside = (site.as_uri(), "data:", "blob:")
        page.on("request", lambda asked: asked.url.startswith(inside) or faults.append(asked.url))
        page.on("requestfailed", note_failure)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(f"{site.as_uri()}/{name}")
        page.evaluate("async () => { await window.MathJax?.startup?.promise }")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    """Debian's Firefox, which Playwright cannot drive. It saves files in `downloads`."""
    from selenium import webdriver

    program, driver = shutil.which("firefox-esr"), shutil.which("geckodriver")
    assert program and driver, "firefox-esr and geckodriver are not both on the PATH."
    downloads = tmp_path_factory.mktemp("downloads")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.downloads = downloads
        yield browser
