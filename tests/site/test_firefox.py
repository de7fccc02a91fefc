"""Maths, the explorer and downloads in Firefox, from a folder. Figures are in test_figures.py."""

import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.site

NOTEBOOKS = sorted(path.stem for path in (Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
FAULTS = """
const done = arguments[0];
document.querySelectorAll('.bd-article details').forEach(fold => fold.open = true);
const images = [...document.images].map(image => (image.loading = 'eager', image.decode()));
Promise.all([window.MathJax?.startup?.promise, ...images]).then(() => done([
  ...document.querySelectorAll('.math:not(:has(mjx-container svg)), [data-mjx-error]'),
  ...[...document.querySelectorAll('div.math')].filter(box => box.scrollWidth > box.clientWidth + 1)
].map(part => part.textContent)), error => done([String(error)]));
"""


def soon(condition):
    for _ in range(100):
        if condition():
            return True
        time.sleep(0.1)
    return False


@pytest.fixture
def visit(firefox, site):
    def open_page(name, width=1366):
        firefox.set_window_size(width, 900)
        firefox.get(f"{site.as_uri()}/{name}")
        return lambda selector: firefox.find_element("css selector", selector)

    return open_page


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_figures_load_and_maths_is_set(firefox, visit, name):
    visit(f"notebooks/{name}.html", 500)  # the narrowest window that Firefox allows
    assert firefox.execute_async_script(FAULTS) == []
    assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_the_explorer_follows_its_sliders_also_after_back_and_reload(firefox, visit, site):
    from selenium.webdriver import Keys

    find = visit("notebooks/adaptive.html")
    before = find(".quadrat-explorer [role=status]").text
    find(".quadrat-explorer input").send_keys(Keys.END)
    assert find(".quadrat-explorer label b").text == "120"
    assert find(".quadrat-explorer [role=status]").text != before
    firefox.get(f"{site.as_uri()}/book/glossary.html")
    for step in (firefox.back, firefox.refresh):
        step()
        place = int(find(".quadrat-explorer input").get_property("value"))
        assert find(".quadrat-explorer label b").text == ["5", "10", "20", "50", "120"][place]


@pytest.mark.parametrize(
    "file", ["figures/heaping-power.svg", "figures/mrp.zip", "_sources/notebooks/heaping.ipynb"]
)
def test_a_download_is_saved_and_the_page_stays(firefox, visit, site, file):
    name = "book/gallery.html" if file.startswith("figures") else "notebooks/heaping.html"
    firefox.execute_script("arguments[0].click()", visit(name)(f'a[href$="{file}"]'))
    saved = firefox.downloads / Path(file).name
    assert soon(lambda: saved.exists() and saved.read_bytes() == (site / file).read_bytes())
    assert firefox.current_url.endswith(name) and len(firefox.window_handles) == 1
