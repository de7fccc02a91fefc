"""Execute the notebooks whose source or package changed, check them, and build the site."""

import argparse
import filecmp
import shutil
import signal
import sys
from pathlib import Path

import nbformat
from joblib import Parallel, cpu_count, delayed

from book._ext.fieldbook.replication import replicate
from tools import lab, seal, stale
from tools.execute import execute, is_current
from tools.site import build_site
from tools.source import BuildError, Source, sources


def _say(text: str) -> None:
    print(text, flush=True)


def _can_run(source: Source) -> bool:
    if not source.is_case:
        return True
    from quadrat import datasets

    return datasets.is_cached(source.name)


def _execute(source: Source, notebook: object, target: Path, workers: int, line: int) -> None:
    _say(f"{source.name}: executing")
    execute(source, notebook, target, workers=workers, line=line)
    _say(f"{source.name}: done")


def _committed_run(published: Path, spare: Path) -> Path:
    """Return the book's own run of a case that cannot be rerun, and never a reader's version."""
    if seal.is_intact(published):
        return published
    content = seal.committed(published)
    if content is None:
        raise BuildError(
            f"notebooks/{published.name} is changed or missing, and cannot be made again without "
            "its data. `make cases` downloads them."
        )
    spare.with_suffix(".json").unlink(missing_ok=True)
    spare.write_bytes(content)
    return spare


def run_notebooks(root: Path, chosen: list[Source], *, fresh: bool) -> dict[str, Path]:
    """Return a good executed notebook for each source. Nothing published is touched."""
    folder = root / "_build/executed"
    folder.mkdir(parents=True, exist_ok=True)
    (root / "notebooks").mkdir(exist_ok=True)
    paths, jobs = {}, []
    for source in chosen:
        notebook = source.notebook()
        target = paths[source.name] = folder / f"{source.name}.ipynb"
        if not _can_run(source):
            paths[source.name] = _committed_run(root / "notebooks" / target.name, target)
            _say(f"{source.name}: no data in the cache, so the committed run is published")
        elif fresh or not is_current(notebook, target):
            jobs.append((source, notebook, target))
        else:
            _say(f"{source.name}: unchanged")
    at_once = max(1, min(cpu_count(), len(jobs)))
    Parallel(n_jobs=at_once, pre_dispatch="n_jobs", batch_size=1)(
        delayed(_execute)(*job, cpu_count() // at_once, line) for line, job in enumerate(jobs)
    )
    for name, path in paths.items():
        try:
            replicate(name, nbformat.read(path, 4), root / "book/published.csv")
        except ValueError as error:
            raise BuildError(str(error)) from None
    return paths


def check_committed(root: Path, paths: dict[str, Path]) -> None:
    """Fail if a notebook in `notebooks` differs from its fresh run."""
    found = []
    for name, path in paths.items():
        committed = root / "notebooks" / path.name
        if committed.exists():
            found += stale.differences(name, nbformat.read(committed, 4), nbformat.read(path, 4))
        else:
            found.append(f"{name}: no committed notebook")
    if found:
        raise BuildError("\n".join([*found, "Run `make book` and commit the notebooks."]))


def publish(root: Path, notebooks: list[Path], site: Path | None) -> None:
    """Move finished work into place, by renames that an interrupt cannot come between."""
    html, spent = root / "_build/html", root / "_build/replaced"
    shutil.rmtree(spent, ignore_errors=True)
    moves = []
    for path in notebooks:
        target = root / "notebooks" / path.name
        if seal.holds_changes(target):
            _say(
                f"notebooks/{path.name} has been changed, so it is left as it is. Move it to "
                f"{lab.FOLDER} or delete it, and the next build puts the book's own in its place."
            )
        elif not (target.exists() and filecmp.cmp(path, target, shallow=False)):
            moves.append((Path(shutil.copy(path, path.with_name(f"_{path.name}"))), target))
    if site:
        moves += [(html, spent)] * html.exists() + [(site, html)]
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, signal.SIG_IGN) for stop in stops]
    try:
        for origin, target in moves:
            origin.replace(target)
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
    shutil.rmtree(spent, ignore_errors=True)


def build(root: Path, names: list[str], *, check: bool = False) -> None:
    """Build the whole book, or only the named notebooks."""
    known = {source.name: source for source in sources(root)}
    if unknown := set(names) - set(known):
        raise BuildError(f"No source is called {', '.join(unknown)}; there are {', '.join(known)}.")
    paths = run_notebooks(root, [known[name] for name in names or known], fresh=check)
    if check:
        check_committed(root, paths)
    site = None
    if not names:
        _say("site: building")
        site = build_site(root, paths.values())
    publish(root, [] if check else list(paths.values()), site)
    _say(f"Open {root / '_build/html/index.html'}" if site else "Finished.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.build", description=__doc__)
    parser.add_argument("names", nargs="*", help="only these notebooks, and no site")
    parser.add_argument(
        "--check",
        action="store_true",
        help="execute everything afresh, and fail if a committed notebook differs",
    )
    options = parser.parse_args()
    try:
        build(Path.cwd(), options.names, check=options.check)
    except (BuildError, KeyboardInterrupt) as error:
        print(f"\n{error}\nThe build stopped; notebooks and site are unchanged.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
