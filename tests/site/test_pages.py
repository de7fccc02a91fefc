"""The built site, in Chromium, opened from its folder with no server."""

import re
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.site

TOC = (Path(__file__).parents[2] / "_toc.yml").read_text()
PAGES = [f"{name}.html" for name in re.findall(r"(?:root|file): (\S+)", TOC)]

AXE = {"preload": False, "resultTypes": ["violations"]}  # preloading needs a server
UNFOLD = """async () => {
  document.querySelectorAll('.bd-article details').forEach(fold => fold.open = true);
  await Promise.all([...document.images].map(image => {
    image.loading = 'eager';
    return image.decode();
  }));
}"""
# Wide code and tables may scroll inside their own boxes. Nothing else may stick out.
STICKING_OUT = """() => [...document.querySelectorAll('.bd-article *')].filter(part =>
  part.getBoundingClientRect().right > innerWidth + 1 && !part.parentElement.closest(
    'pre, mjx-assistive-mml, .scrolls')
).map(part => part.outerHTML.slice(0, 120))"""
CUT_OFF = """() => [...document.querySelectorAll(
  'div.math, .output pre, :is(.book-table, .pst-scrollable-table-container):not(.scrolls)'
)].filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.textContent.slice(0, 60))"""


def in_sight(locator):
    from playwright.sync_api import expect

    expect(locator).to_be_in_viewport()


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(("width", "scheme"), [(1366, "light"), (390, "dark")])
def test_page_is_whole_and_accessible(visit, name, width, scheme):
    from axe_playwright_python.sync_playwright import Axe

    page = visit(name, width, scheme)
    page.evaluate(UNFOLD)
    page.wait_for_timeout(500)
    assert page.evaluate("document.documentElement.dataset.theme") == scheme
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(STICKING_OUT) == []
    assert page.evaluate(CUT_OFF) == []
    assert page.locator(".math:not(:has(mjx-container svg)), [data-mjx-error]").count() == 0
    serious = [
        (fault["id"], fault["nodes"][0]["html"][:200], fault["nodes"][0]["failureSummary"])
        for fault in Axe().run(page, options=AXE).response["violations"]
        if fault["impact"] in ("serious", "critical")
    ]
    assert serious == []


def test_the_smallest_type_in_any_figure_is_readable_on_a_phone(visit, site):
    shown = visit("notebooks/heaping.html", 390).locator(".book-figure img").first.bounding_box()
    too_small = {}
    for path in site.glob("figures/*.svg"):
        # Glyphs are drawn at 100 points and scaled down, on a sheet 432 points wide.
        scales = re.findall(r"scale\(([\d.]+) -\1\)", path.read_text())
        pixels = min(map(float, scales)) * 100 * shown["width"] / 432
        if pixels < 8.5:
            too_small[path.name] = round(pixels, 1)
    assert too_small == {}


def test_the_front_page_shows_every_chapter_on_its_first_screen(visit):
    page = visit("book/index.html")
    table = page.locator(".bd-article table").first
    assert table.locator("a").count() == 4
    assert table.bounding_box()["y"] + table.bounding_box()["height"] < 844


def test_a_table_that_must_scroll_says_so_and_keeps_its_row_labels(visit):
    box = visit("notebooks/mrp.html", 390).locator(".scrolls", has_text="Structured").first
    assert "Scroll" in box.evaluate("box => getComputedStyle(box, '::before').content")
    cells = box.locator("tbody tr").first.locator("th, td").all()
    before = [cell.bounding_box()["x"] for cell in cells]
    box.evaluate("box => box.scrollLeft = 999")
    moved = [abs(cell.bounding_box()["x"] - x) > 2 for cell, x in zip(cells, before, strict=True)]
    assert moved == [False] * 3 + [True] * 3


@pytest.mark.parametrize(
    ("query", "chapter", "found"),
    [
        ("flippers", "Digit heaping", "measured penguins’ flippers"),
        ("penguins", "Digit heaping", "Real penguins were heaped"),
        ("botanists climbing", "Heather", "a botanist who climbs a hill"),
    ],
)
def test_search_opens_a_chapter_at_the_words(visit, query, chapter, found):
    page = visit("book/index.html")
    page.keyboard.press("Control+k")
    page.keyboard.type(f"{query}\n")
    page.locator("#search-results a", has_text=chapter).first.click()
    page.wait_for_url("**/notebooks/*")
    in_sight(page.locator(".bd-article").get_by_text(found).first)


def test_the_phones_contents_close_on_a_choice(visit):
    page = visit("notebooks/heaping.html", 390)
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open] a", has_text="What to report").click()
    assert page.locator("dialog[open]").count() == 0
    in_sight(page.locator("#what-to-report h2"))
    page.locator("button.secondary-toggle:visible").click()
    assert page.locator("dialog[open] a", has_text="Limits").is_visible()


def test_copy_buttons_show_without_a_mouse(visit):
    page = visit("book/rerun.html", 800, has_touch=True, is_mobile=True)
    assert page.locator(".copybtn").first.evaluate("b => getComputedStyle(b).opacity") == "1"


def test_a_dark_page_prints_dark_on_white(visit):
    page = visit("book/citing.html", scheme="dark")
    pixels = subprocess.run(["pdftoppm", "-gray", "-l", "1"], input=page.pdf(), capture_output=True)
    shades = np.asarray(Image.open(BytesIO(pixels.stdout)))
    assert np.median(shades) == 255 and np.mean(shades < 80) > 0.005
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"


@pytest.mark.parametrize(
    ("name", "file"),
    [
        *(
            ("notebooks/heaping", f"figures/heaping-power.{e}")
            for e in ("svg", "png", "pdf", "csv")
        ),
        ("notebooks/heaping", "_sources/notebooks/heaping.ipynb"),
        ("book/teaching", "_sources/book/teaching.md"),
        ("book/replication", "replication.csv"),
        ("book/gallery", "figures/heaping.zip"),
    ],
)
def test_from_a_folder_a_download_is_saved_and_the_page_stays(visit, site, name, file):
    page = visit(f"{name}.html")
    if file.startswith("_sources"):
        page.get_by_label("Download this page").hover()
    with page.expect_download() as download:
        page.locator(f'a[href$="{file}"]').click()
    assert download.value.suggested_filename == Path(file).name
    assert download.value.path().read_bytes() == (site / file).read_bytes()
    assert [tab.url for tab in page.context.pages] == [f"{site.as_uri()}/{name}.html"]


def test_the_phone_menu_opens_and_leads_on(visit):
    page = visit("book/index.html", 390)
    page.locator("button.primary-toggle:visible").click()
    page.locator("dialog[open] a", has_text="Glossary").click()
    page.wait_for_url("**/glossary.html")


def test_a_figure_leads_to_its_code_and_its_credit(visit):
    page = visit("notebooks/heaping.html#heaping-power")
    code = page.locator("pre", has_text='name="heaping-power"')
    assert not code.is_visible()
    tools = page.locator("#heaping-power + .figure-tools")
    for _ in range(2):
        tools.get_by_text("Code", exact=True).click()
        code.wait_for(state="visible")
        page.locator("details.hide[open] > summary").click()
        code.wait_for(state="hidden")
    tools.get_by_text("Cite").click()
    credit = r"\(heaping-power\)\. Version \d.*Tidy Ecology.*CC BY 4\.0.*@misc"
    assert re.search(credit, tools.inner_text(), re.S)
    assert tools.locator("button.copybtn").count() == 2


def test_solutions_are_folded_and_terms_are_linked(visit):
    page = visit("notebooks/heaping.html")
    assert page.get_by_text("often scores that high").is_hidden()
    page.get_by_text("Solution", exact=True).first.click()
    assert page.get_by_text("often scores that high").is_visible()
    page.locator("a.term", has_text="Monte Carlo error").click()
    page.wait_for_url("**/glossary.html#term-Monte-Carlo-error")
