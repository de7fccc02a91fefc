"""The built site's links and downloads."""

import csv
import re
from functools import cache
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import pytest
import yaml
from bs4 import BeautifulSoup

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]


@cache
def parsed(path):
    return BeautifulSoup(path.read_text(), "html.parser")


@cache
def anchors(path):
    return {tag["id"] for tag in parsed(path).select("[id]")}


def pages(site):
    return [path for path in site.rglob("*.html") if "_static" not in path.parts]


def test_no_link_is_broken(site):
    assert "url=book/index.html" in (site / "index.html").read_text()
    broken = []
    for page in pages(site):
        for tag in parsed(page).select("[href], [src]"):
            link = urlsplit(tag.get("href") or tag.get("src") or "")
            if link.scheme:
                continue
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
                broken.append((page.name, link.geturl()))
    assert broken == []


def test_every_figure_has_its_anchor_its_files_and_its_place_in_the_gallery(site):
    for name in (ROOT / "tests/figures.txt").read_text().split():
        chapter = name.split("-")[0]
        assert name in anchors(site / f"notebooks/{chapter}.html")
        assert parsed(site / "book/gallery.html").select_one(f'a[href$="#{name}"] img')["alt"]
        with ZipFile(site / f"figures/{chapter}.zip") as archive:
            for file in (f"{name}.{ending}" for ending in ("svg", "png", "pdf", "csv", "txt")):
                assert archive.read(file) == (site / "figures" / file).read_bytes() != b""


def test_every_published_number_has_a_verdict(site):
    tables = [site / "replication.csv", ROOT / "book/published.csv"]
    served, published = (
        [(row["chapter"], row["id"], row["published"]) for row in csv.DictReader(text.splitlines())]
        for text in map(Path.read_text, tables)
    )
    assert sorted(served) == sorted(published)


def test_rows_that_differ_come_first_each_with_its_cause_and_a_section(site):
    rows = list(csv.DictReader((site / "replication.csv").read_text().splitlines()))
    order = [verdict for verdict, _ in groupby(row["verdict"] for row in rows)]
    assert order == ["restated", "within tolerance", "matches"]
    page = parsed(site / "book/replication.html")
    assert page.select_one(".replication code").text == rows[0]["id"]
    for row in rows:
        assert bool(row["cause"]) == (row["verdict"] != "matches")
        assert bool(row["tolerance"]) == (row["verdict"] != "restated")
        assert len(row["description"].split()) > 2
        path, anchor = row["section"].split("#")
        assert anchor in anchors(site / "notebooks" / Path(path).name)


def test_a_number_that_matches_is_printed_as_it_was_published(site):
    rows = parsed(site / "book/replication.html").select("#numbers-that-match tbody tr")
    assert len(rows) > 100
    for quantity, published, ours, _ in (row.select("td") for row in rows):
        assert ours.text == published.text, quantity.code.text


def test_a_replicated_value_is_the_one_that_the_chapters_table_shows(site):
    rows = csv.DictReader((site / "replication.csv").read_text().splitlines())
    ours = {row["id"]: float(row["recomputed"]) for row in rows}
    page = parsed(site / "notebooks/smooths.html")
    for row in page.select("#the-free-line-does-much-of-the-damage tbody tr"):
        assert row.td.text.startswith(f"{ours[f'cold_half.{row.th.text}.warm']:.3f} ")
    best = page.select("#the-likelihood-has-more-than-one-peak tbody tr")[0].select("td")[-1]
    assert best.text == f"{ours['example.SZ.lower_maximum.warm']:.2f}"


def test_a_pages_download_holds_what_the_page_shows(site):
    for page in pages(site):
        for link in parsed(page).select(".btn-download-source-button"):
            text = (page.parent / link["href"]).read_text()
            assert "<!-- generate:" not in text and "automodule::" not in text, page.name
    assert "cold_half.SZ_ts.warm" in (site / "_sources/book/replication.md").read_text()


def test_a_word_in_its_everyday_sense_or_in_a_title_is_not_linked_to_the_glossary(site):
    def links(chapter):
        return parsed(site / f"notebooks/{chapter}.html").select("a.term")

    assert "penalty" in [link.text for link in links("smooths")]
    assert "penalty" not in [link.text for link in links("adaptive")]
    for link in links("smooths") + links("mrp"):
        assert not re.search("(“[^”]*|maximum |restricted )$", str(link.previous_sibling)), (
            link.text
        )


def test_buttons_appear_only_with_an_address(site):
    address = yaml.safe_load((ROOT / "_config.yml").read_text())["repository"]["url"]
    page = parsed(site / "notebooks/heaping.html")
    assert bool(page.select(".dropdown-launch-buttons, .dropdown-source-buttons")) == bool(address)


def test_teachers_get_every_exercise_and_no_solution(site):
    text = parsed(site / "book/teaching.html").select_one("#exercises").get_text()
    chapters = [parsed(path) for path in site.glob("notebooks/*.html")]
    assert text.count("Exercise ") == sum(len(c.select('[id^="exercise-"] > h3')) for c in chapters)
    assert "often scores that high" not in text
