"""The design explorer on the built site, offline."""

import json
import re

import pytest
from bs4 import BeautifulSoup

pytestmark = pytest.mark.site

PAGE = "notebooks/adaptive.html"


def reading(page):
    """The cost and the expected SD that the explorer announces."""
    text = page.locator(".quadrat-explorer [role=status]").inner_text()
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)[:2]]


def test_the_keyboard_reaches_every_slider_and_shows_the_notebooks_values(visit, site):
    html = BeautifulSoup((site / PAGE).read_text(), "html.parser")
    data = json.loads(html.select_one(".quadrat-explorer")["data-all"])
    page, place = visit(PAGE), [int(level) for level in data["start"].split("-")]
    page.get_by_role("slider", name="Sites").focus()
    for slider in range(3):
        page.keyboard.press("ArrowRight")
        place[slider] += 1
        cost, sd, *_ = data["designs"]["-".join(map(str, place))]
        assert reading(page) == pytest.approx([cost, sd], rel=0.02)
        page.keyboard.press("Tab")


def test_on_a_phone_more_sites_cost_more_and_buy_precision(visit):
    page = visit(PAGE, 390)
    slider, mark = page.get_by_role("slider", name="Sites"), page.locator("circle.chosen")
    box, (cost, sd), left = slider.bounding_box(), reading(page), float(mark.get_attribute("cx"))
    assert box["height"] >= 32
    slider.click(position={"x": box["width"] - 4, "y": box["height"] / 2})
    assert reading(page)[0] > cost and reading(page)[1] < sd
    assert float(mark.get_attribute("cx")) > left


def test_the_papers_designs_have_the_answers_in_the_table(visit):
    page = visit(PAGE)
    sliders = page.get_by_role("slider").all()
    for design, places in {"design 1": "440", "design 2": "220", "design 3": "222"}.items():
        for slider, place in zip(sliders, places, strict=True):
            slider.fill(place)
        row = page.locator("#m3-try-each-design-before-you-buy-it tr", has_text=design)
        _, days, sd, _ = (" ".join(text.split()) for text in row.locator("td").all_inner_texts())
        said = page.locator(".quadrat-explorer [role=status]").inner_text()
        assert f"Cost {days}. Expected mean predictive SD {sd}," in said


def test_after_back_the_sliders_agree_with_their_labels(visit):
    page = visit(PAGE)
    slider = page.get_by_role("slider", name="Sites")
    slider.press("End")
    page.locator(".bd-sidenav a", has_text="Glossary").click()
    page.wait_for_url("**/glossary.html")
    page.go_back()
    page.wait_for_timeout(500)
    sizes = ["5", "10", "20", "50", "120"]
    assert slider.get_attribute("aria-valuetext") == sizes[int(slider.input_value())]
