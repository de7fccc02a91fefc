import re
from io import BytesIO

import pandas as pd
import plotnine as p9
import pytest
from nbformat.v4 import new_output
from PIL import Image

from book._ext.fieldbook.outputs import files
from quadrat.notebook import Chapter
from quadrat.notebook.theme import BLUE, ORANGE

AWKWARD = '=1+1 <b>&amp; {{ x }} "'
TABLE = pd.DataFrame({AWKWARD: [AWKWARD, "b"], "x": [-1.5, 2], "y": [3, 4]})
PLOT = (
    p9.ggplot(TABLE, p9.aes("x", "y", fill=AWKWARD)) + p9.geom_col() + p9.geom_hline(yintercept=1)
)


@pytest.fixture
def outputs(monkeypatch):
    seen = []

    def display(data, metadata, raw):
        seen.append(new_output("display_data", data, metadata=metadata))

    monkeypatch.setattr("IPython.display.display", display)
    return seen


@pytest.fixture
def book():
    return Chapter("demo", number=3, follows="A source")


def test_a_figure_repeats_and_keeps_its_text_as_text(book, outputs):
    for _ in range(2):
        book.figure(PLOT, name="demo-bars", caption=AWKWARD, alt=AWKWARD)
    assert outputs[0] == outputs[1]
    assert book.ref("demo-bars") == "Figure 3.1"
    assert outputs[0].data["text/html"].count("=1+1 &lt;b&gt;&amp;amp; {{ x }} &quot;") == 2

    made = files(outputs[0])
    assert made["demo-bars.pdf"].startswith(b"%PDF")
    assert b"Simulated data" in made["demo-bars.svg"]
    assert BLUE.encode() in made["demo-bars.svg"] and ORANGE.encode() in made["demo-bars.svg"]
    assert Image.open(BytesIO(made["demo-bars.png"])).size == (1440, 960)
    saved = pd.read_csv(BytesIO(made["demo-bars.csv"]))
    assert saved[saved.layer == "1: geom_col"].dropna(axis=1).to_dict("list") == {
        "layer": ["1: geom_col"] * 2,
        f"'{AWKWARD}": [f"'{AWKWARD}", "b"],
        "x": [-1.5, 2],
        "y": [3, 4],
    }


def test_the_csv_holds_every_layers_table(book, outputs):
    box = p9.annotate("rect", xmin=0, xmax=1, ymin=2, ymax=5)
    plot = PLOT / (p9.ggplot(TABLE) + box + p9.geom_point(p9.aes("y", "x"), lambda t: t.head(1)))
    names = ["bars", "limit", "box", "first"]
    book.figure(plot, name="demo-bars", caption="A", alt="B", simulated=False, layers=names)
    made = files(outputs[0])
    saved = pd.read_csv(BytesIO(made["demo-bars.csv"]), index_col="layer")
    assert saved.index.tolist() == ["bars", *names]
    assert saved.columns[-4:].tolist() == ["xmax", "xmin", "ymax", "ymin"]
    assert (saved.yintercept["limit"], saved.ymax["box"], saved.x["first"]) == (1, 5, -1.5)
    assert outputs[0].metadata.quadrat.layers[-1] == ["first", ["geom_point(aes(x='y', y='x'))"]]
    assert b"Simulated data" not in made["demo-bars.svg"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "demo-../x"}, "name looks like"),
        ({"layers": ["bars"]}, "a different name for each of .*geom_col.*geom_hline"),
        ({"layers": ["bars", "bars"]}, "a different name"),
        ({"alt": " "}, "alt text is empty"),
        ({"caption": f"It is {float('nan'):.1f} mm"}, "missing value"),
        ({"data": pd.DataFrame({"x": range(200_001)})}, "limit is 200,000"),
    ],
)
def test_a_bad_figure_is_refused(book, options, message):
    with pytest.raises(ValueError, match=message):
        book.figure(PLOT, **{"name": "demo-bars", "caption": "A", "alt": "B"} | options)


def test_a_table_keeps_its_text_as_text(book, outputs):
    book.table(TABLE, caption=AWKWARD, columns={AWKWARD: AWKWARD, "x": ("X", ".2f")})
    assert outputs[0].data["text/html"].count("&lt;b&gt;&amp;amp;") == 3
    assert ">−1.50<" in outputs[0].data["text/html"]


def test_a_rows_labels_are_the_columns_that_tell_it_from_the_others(book, outputs):
    table = pd.DataFrame({"a": ["x", "x", "y"], "b": [1, 2, 1], "c": [7, 8, 9]})
    book.table(table, caption="A", columns={name: name for name in table})
    rows = outputs[0].data["text/html"].partition("<tbody>")[2]
    assert re.findall("<(t[hd]) ", rows) == ["th", "th", "td"] * 3


@pytest.mark.parametrize("holds", [[], 0.3, "yes", None])
def test_a_claim_that_cannot_fail_is_refused(book, holds):
    with pytest.raises(ValueError, match="booleans"):
        book.claim(holds, "Something.")
