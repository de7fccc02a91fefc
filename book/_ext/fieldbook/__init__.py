"""The book's Sphinx extension. It reads the executed notebooks, and runs nothing."""

from typing import Any


def setup(app: Any) -> dict[str, Any]:
    from . import downloads, glossary, notebooks, pages, settings

    app.connect("config-inited", settings.apply, priority=400)
    app.connect("html-page-context", settings.drop_unused_scripts, priority=900)
    app.connect("html-page-context", settings.offer_source, priority=900)
    app.connect("autodoc-process-signature", settings.hide_private_arguments)
    app.connect("env-get-outdated", lambda app, env, *_: sorted(env.found_docs))
    app.connect("source-read", notebooks.dress)
    app.connect("source-read", pages.generate)
    app.connect("doctree-resolved", glossary.link_first_uses)
    app.connect("build-finished", downloads.write)
    return {"parallel_read_safe": True}
