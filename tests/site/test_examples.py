"""Each example in the manual runs as its copy button gives it, with nothing defined beforehand."""

import re
from pathlib import Path

import pytest

from quadrat import datasets

pytestmark = pytest.mark.site

PAGES = sorted(path.stem for path in (Path(__file__).parents[2] / "book/reference").glob("*.md"))
# So that a page whose examples or buttons go missing cannot pass.
FEWEST = {
    "adaptive": 9,
    "gam": 8,
    "heaping": 7,
    "index": 1,
    "mrp": 7,
    "notebooks": 7,
    "studies": 14,
}
DATA_SETS = ["heather", "woodland", "zooplankton"]
NEEDS_DATA = re.compile(rf"datasets\.({'|'.join(DATA_SETS)})\(")
NEEDS_CLUSTER = re.compile("from distributed import")
BLOCKS = ".bd-article div:not(.highlight-bash) > div.highlight"


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    monkeypatch.setattr("pooch.retrieve", lambda url, *_, **__: pytest.fail(f"Asked for {url}."))


@pytest.fixture
def copy_examples(visit):
    """Press the copy button of each Python block on a page, and read the clipboard."""

    def copy(name):
        page, examples = visit(f"book/reference/{name}.html"), []
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        for block in page.locator(BLOCKS).all():
            page.evaluate("navigator.clipboard.writeText('')")
            block.locator("button.copybtn").click()
            examples.append(page.evaluate("navigator.clipboard.readText()"))
        assert all(examples), "A button copied nothing."
        return examples

    return copy


def run(example):
    try:
        exec(example, {"__name__": "__main__"})
    except Exception as error:
        error.add_note(f"In this example, as copied:\n{example}")
        raise


@pytest.mark.parametrize("name", PAGES)
def test_examples_run_as_copied(copy_examples, name):
    examples = copy_examples(name)
    assert len(examples) >= FEWEST[name]
    for example in examples:
        if not NEEDS_DATA.search(example) and not NEEDS_CLUSTER.search(example):
            run(example)


@pytest.mark.parametrize("name", DATA_SETS)
def test_examples_on_field_data_run_as_copied(copy_examples, name):
    if not datasets.is_cached(name):
        pytest.skip(f"The {name} data are not in the cache, and tests never download.")
    (example,) = (each for each in copy_examples("notebooks") if f"datasets.{name}(" in each)
    run(example)


def test_the_cluster_example_runs_as_copied(copy_examples, capsys):
    distributed = pytest.importorskip("distributed", reason="Dask is in the ci extra")
    import dask

    (example,) = filter(NEEDS_CLUSTER.search, copy_examples("studies"))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    # With this setting, the example's Client() joins our cluster instead of starting its own.
    with (
        distributed.LocalCluster(n_workers=2, protocol="tcp", **local) as cluster,
        dask.config.set(scheduler_address=cluster.scheduler_address),
    ):
        run(example)
        assert cluster.scheduler.n_tasks > 0
    assert "RMSE" in capsys.readouterr().out


def test_each_of_our_calls_in_from_r_links_to_the_manual(visit):
    page = visit("book/from-r.html")
    ours = page.locator("td:last-child code", has_text=re.compile(r"^(?!scipy|quadrat)\w+\.\w"))
    links = ours.evaluate_all("calls => calls.map(call => call.closest('a')?.hash ?? '')")
    assert len(links) > 25
    for call, link in zip(ours.all_inner_texts(), links, strict=True):
        assert link.startswith("#quadrat."), call
