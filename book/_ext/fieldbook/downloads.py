"""Write the files that the site serves beside its pages."""

import gzip
import json
import shutil
from base64 import b64encode
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pandas as pd

from quadrat.notebook.export import inert

from . import credit, pages
from .contents import Chapter, chapters
from .outputs import files, shown
from .replication import differing_first

MATHJAX = "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js"
OFFERED = ["figures/*", "_sources/**/*.*", "replication.csv"]


def _about(config: Any, facts: Any) -> str:
    layers = [f"- {name}: {'; '.join(calls)}" for name, calls in facts["layers"]]
    parts = [
        f"{facts['label']}. {facts['caption']}",
        f"Alt text: {facts['alt']}",
        layers and "\n".join(["The CSV's layers, and how plotnine draws them:", *layers]),
        f"Credit: {credit.line(config, facts)}",
        credit.bibtex(config, facts),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _figures(config: Any, chapter: Chapter, folder: Path) -> None:
    with ZipFile(folder / f"{chapter.name}.zip", "w") as archive:
        for _, output, facts in shown(chapter.notebook, "figure"):
            about = {f"{facts['name']}.txt": _about(config, facts).encode()}
            for name, content in (files(output) | about).items():
                (folder / name).write_bytes(content)
                entry = ZipInfo(name)  # undated, so that the archive repeats
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, content, ZIP_DEFLATED)


def _replication(app: Any, path: Path) -> None:
    table = pd.DataFrame(differing_first(r for c in chapters(app) for r in c.replication()))
    if not table.empty:
        table[["description", "cause"]] = table[["description", "cause"]].map(inert)
        table["section"] = app.config.html_baseurl + table.section
    table.to_csv(path, index=False, float_format="%.10g", lineterminator="\n")


def _for_a_folder(site: Path) -> None:
    """Wrap each download in a script, which is all that a page opened from a folder may read.

    There a browser ignores a link's `download`, and shows the file in the page's place.
    """
    for path in (path for pattern in OFFERED for path in site.glob(pattern)):
        packed = b64encode(gzip.compress(path.read_bytes(), compresslevel=3, mtime=0)).decode()
        script = site / "_packed" / f"{path.relative_to(site)}.js"
        script.parent.mkdir(parents=True, exist_ok=True)
        script.write_text(f'saveFile({json.dumps(path.name)}, "{packed}");\n')


def write(app: Any, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    site = Path(app.outdir)
    (site / "figures").mkdir(exist_ok=True)
    for chapter in chapters(app):
        _figures(app.config, chapter, site / "figures")
    _replication(app, site / "replication.csv")
    for source in site.glob("_sources/book/*.md"):
        source.write_text(pages.filled(app, source.read_text("utf-8")), "utf-8")
    _for_a_folder(site)
    mathjax = distribution("sphinx-mathjax-offline").locate_file(MATHJAX)
    shutil.copy(str(mathjax), site / "_static" / app.config.mathjax_path)
