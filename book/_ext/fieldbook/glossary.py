"""Link the first use of each glossary term in each chapter."""

import re
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx.util.nodes import make_refnode

# Everyday words, and the only notebooks in which they have the glossary's sense.
ONLY_IN = {
    "asymmetry": {"heaping"},
    "attractor": {"heaping"},
    "penalty": {"smooths", "zooplankton"},
    "propensity": {"adaptive", "woodland"},
}
# A term inside a quoted title, or inside a longer name, is not a use of it.
_NAMES = r'“[^”]*”|"[^"]*"|(?:maximum|restricted) likelihood'


def _is_prose(text: Any) -> bool:
    holder = text.parent.parent if isinstance(text.parent, nodes.emphasis) else text.parent
    return isinstance(holder, nodes.paragraph)


def _unfolded(doctree: Any) -> Iterator[Any]:
    """Yield the text that a reader sees without opening anything."""
    depth = 0
    for text in doctree.findall(nodes.Text):
        if isinstance(text.parent, nodes.raw):
            depth += text.count("<details") - text.count("</details>")
        elif not depth:
            yield text


def link_first_uses(app: Any, doctree: Any, docname: str) -> None:
    if not docname.startswith("notebooks/"):
        return
    name = docname.removeprefix("notebooks/")
    objects = app.env.get_domain("std").objects
    terms = {word: place for (kind, word), place in objects.items() if kind == "term"}
    # The titles in the list of references are other people's words.
    sections = [s for s in doctree.findall(nodes.section) if "references" in s["ids"]]
    cited = {id(text) for section in sections for text in section.findall(nodes.Text)}
    for term in sorted(terms, key=len, reverse=True):
        if name not in ONLY_IN.get(term, {name}):
            continue
        pattern = re.compile(rf"{_NAMES}|(?<![\w-])({re.escape(term)}s?)(?![\w-])", re.IGNORECASE)
        for text in _unfolded(doctree):
            use = next((found for found in pattern.finditer(text) if found[1]), None)
            if use and id(text) not in cited and _is_prose(text):
                link = make_refnode(app.builder, docname, *terms[term], nodes.Text(use[0]))
                link["classes"].append("term")
                before, after = nodes.Text(text[: use.start()]), nodes.Text(text[use.end() :])
                place = next(i for i, child in enumerate(text.parent) if child is text)
                text.parent[place : place + 1] = [before, link, after]
                break
