"""The committed notebooks."""

import re
from io import BytesIO
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml

import quadrat
from book._ext.fieldbook.outputs import files, shown
from tools import seal
from tools.citations import Bibliography
from tools.source import sources

ROOT = Path(__file__).parents[2]
SOURCES = sources(ROOT)


def committed(source):
    return nbformat.read(ROOT / f"notebooks/{source.name}.ipynb", 4)


def test_no_figure_name_has_come_or_gone_unnoticed():
    """People link to these names. Add to the list freely; removing one breaks their links."""
    names = [facts["name"] for s in SOURCES for _, _, facts in shown(committed(s), "figure")]
    assert sorted(names) == (ROOT / "tests/figures.txt").read_text().split()


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_a_notebook_comes_from_its_source_and_shows_no_markup(source):
    cells = committed(source).cells
    templates = [cell.metadata.get("quadrat", {}).get("template", cell.source) for cell in cells]
    assert templates == [cell.source for cell in source.notebook().cells]
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not re.search(r"\{\{ |^\+\+\+|```\{|\[@", prose, re.MULTILINE)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_a_committed_notebook_is_as_the_build_wrote_it(source):
    assert seal.is_intact(ROOT / f"notebooks/{source.name}.ipynb")


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_each_figure_can_be_drawn_again_from_its_csv(source):
    for _, output, facts in shown(committed(source), "figure"):
        saved = pd.read_csv(BytesIO(files(output)[f"{facts['name']}.csv"]), low_memory=False)
        layers = dict(facts["layers"])
        tables = dict(list(saved.groupby("layer"))) if len(layers) > 1 else {"all rows": saved}
        assert set(tables) == set(layers) != set(), facts["name"]
        for name, calls in layers.items():
            assert re.match("[A-Za-z]", name), f"{facts['name']} has a layer with no name."
            columns = {key: values.dropna() for key, values in tables[name].items()}
            for call in calls:
                mapping, panels = re.fullmatch(
                    r"\w+\((.*)\)(?:, faceted by '(.+)')?", call
                ).groups()
                needed = eval(mapping, {"aes": dict, "inf": np.inf}).values()
                for term in filter(None, [*map(str, needed), panels]):
                    values = eval(term, {"factor": pd.Categorical, "inf": np.inf}, columns)
                    assert np.size(values) in (1, len(tables[name])), (facts["name"], name, term)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_a_figure_credits_its_own_data_and_only_a_source_that_it_follows(source):
    notebook = committed(source)
    for index, _, facts in shown(notebook, "figure"):
        if any("## Beyond the source" in cell.source for cell in notebook.cells[:index]):
            assert facts["follows"] == "", facts["name"]
        if facts["name"] != "adaptive-stages":  # a diagram
            assert facts["simulated"] != bool(facts["data_from"]), facts["name"]


def test_the_citation_file_has_the_packages_version_and_one_licence():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert (citation["version"], citation["license"]) == (quadrat.__version__, "MIT")


def test_every_work_that_the_manual_or_the_code_cites_is_in_the_bibliography():
    works = Bibliography(ROOT / "book/references.bib").everything()
    paths = [*ROOT.glob("src/**/*.py"), *ROOT.glob("book/*.md"), *ROOT.glob("book/reference/*")]
    citation = r"([A-Z]\w+)(?:'s| et al\.)?\s\(((?:(?:19|20)\d\d[,\s]*)+)"
    cited = {
        (name, year)
        for path in paths
        for name, years in re.findall(citation, path.read_text())
        for year in re.findall(r"\d+", years)
    }
    assert ("Wood", "2003") in cited
    assert [
        c for c in cited if not any(re.search(r"{} .*\({}\)".format(*c), w) for w in works)
    ] == []
