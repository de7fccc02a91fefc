"""Every figure's SVG and PDF, as viewers draw them, against its PNG."""

import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.site

NAMES = (Path(__file__).parents[1] / "figures.txt").read_text().split()
# Pictures are compared in blocks a tenth of an inch wide, on a scale from 0 to 255. Letters and
# thin lines differ by up to 45 between renderers; a misplaced or miscoloured key by 90 or more.
BLOCK, MOST = 24, 60


def gap(png, content):
    size = png.width // BLOCK, png.height // BLOCK
    first, second = (
        np.asarray(image.convert("RGB").resize(size, Image.Resampling.BOX), float)
        for image in (png, Image.open(BytesIO(content)))
    )
    return np.abs(first - second).max()


@pytest.fixture
def png(site, name):
    return Image.open(site / f"figures/{name}.png")


@pytest.fixture(scope="module")
def sheet(site, tmp_path_factory):
    """A page that shows one SVG as the site does, in an image."""

    def write(name):
        path = tmp_path_factory.mktemp("sheet") / "sheet.html"
        path.write_text(f'<img src="{site.as_uri()}/figures/{name}.svg" width="720">')
        return path.as_uri()

    return write


@pytest.fixture(scope="module")
def tab(chromium):
    with chromium.new_context(offline=True) as context:
        yield context.new_page()


@pytest.mark.parametrize("name", NAMES)
def test_the_pdf_shows_the_pngs_picture(site, name, png):
    command = ["pdftoppm", "-r", "240", site / f"figures/{name}.pdf"]
    assert gap(png, subprocess.run(command, capture_output=True, check=True).stdout) < MOST


@pytest.mark.parametrize("name", NAMES)
def test_the_svg_shows_the_pngs_picture_in_chromium(tab, sheet, name, png):
    tab.goto(sheet(name))
    assert gap(png, tab.locator("img").screenshot()) < MOST


@pytest.mark.parametrize("name", NAMES)
def test_the_svg_shows_the_pngs_picture_in_firefox(firefox, sheet, name, png):
    firefox.set_window_size(1366, 1400)
    firefox.get(sheet(name))
    assert gap(png, firefox.find_element("tag name", "img").screenshot_as_png) < MOST
