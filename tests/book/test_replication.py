"""Verdicts on published numbers, and the credit on a figure."""

from types import SimpleNamespace

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from book._ext.fieldbook import credit, settings
from book._ext.fieldbook.replication import replicate


@pytest.mark.parametrize(
    ("kind", "cause", "verdict"),
    [
        ("exact,0", "", "matches"),
        ("maxima,0.03", "Held at the source's maximum.", "within tolerance"),
        ("restated,", "Held at the source's maximum.", "restated"),
    ],
)
def test_an_equal_value_with_a_cause_keeps_it_and_is_no_match(tmp_path, kind, cause, verdict):
    table = tmp_path / "published.csv"
    table.write_text(f"chapter,id,published,kind,tolerance\ndemo,x,0.271,{kind}\n")
    facts = {"kind": "record", "values": {"x": 0.2711}, "cause": cause}
    record = new_code_cell(outputs=[new_output("display_data", metadata={"quadrat": facts})])
    cells = [new_markdown_cell("# Demo\n\n## It's here"), record, new_markdown_cell("## Later")]
    (row,) = replicate("demo", new_notebook(cells=cells), table)
    assert (row.verdict, row.cause, row.section) == (
        verdict,
        cause,
        "notebooks/demo.html#it-s-here",
    )


@pytest.mark.parametrize("repository", ["", "https://github.com/a/b"])
@pytest.mark.parametrize("address", ["https://example.org/book", "https://example.org/book/"])
def test_a_credit_has_the_figures_name_its_data_and_a_whole_address(repository, address):
    config = SimpleNamespace(author="us", copyright="2027", html_title="Book", html_baseurl=address)
    config.html_theme_options = {"repository_url": repository}
    settings.apply(None, config)
    figure = {"name": "demo-dot", "label": "Figure 1.7", "simulated": False}
    assert credit.line(config, figure | {"data_from": "A survey", "follows": ""}) == (
        f"Us (2027). Book, Figure 1.7 (demo-dot). Version {config.version}. Data: A survey. "
        "CC BY 4.0. https://example.org/book/notebooks/demo.html#demo-dot"
    )
