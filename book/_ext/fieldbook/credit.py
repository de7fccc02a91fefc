"""Credit lines and BibTeX entries, for the book and for each figure."""

import re
from typing import Any

LICENCE = "CC BY 4.0"
LICENCE_URL = "https://creativecommons.org/licenses/by/4.0/"
_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def _tex(text: str) -> str:
    text = re.sub(r"[\\~^&%$#_{}]", lambda sign: _TEX.get(sign[0], "\\" + sign[0]), text)
    return re.sub(r'"([^"]*)"', r"``\1''", text)


def _author(config: Any) -> str:
    return config.author[0].upper() + config.author[1:]


def _address(config: Any, figure: Any) -> str:
    if not (config.html_baseurl and figure):
        return config.html_baseurl
    return f"{config.html_baseurl}notebooks/{figure['name'].split('-')[0]}.html#{figure['name']}"


def _origin(figure: Any) -> str:
    """Say whose data a figure shows, and whose experiment it repeats. Ours has no "after"."""
    parts = [
        figure["simulated"] and "Simulated data",
        figure["data_from"] and f"Data: {figure['data_from']}",
        figure["follows"] and f"After {figure['follows']}",
    ]
    return ". ".join(part.rstrip(".") for part in parts if part)


def _title(config: Any, figure: Any) -> str:
    return config.html_title + (f", {figure['label']} ({figure['name']})" if figure else "")


def _notes(config: Any, figure: Any) -> str:
    notes = [f"Version {config.version}", figure and _origin(figure), LICENCE]
    return ". ".join(filter(None, notes))


def line(config: Any, figure: Any = None) -> str:
    """Return the credit for a figure, or without one for the book."""
    text = f"{_author(config)} ({config.copyright}). {_title(config, figure)}"
    return f"{text}. {_notes(config, figure)}. {_address(config, figure)}".strip()


def bibtex(config: Any, figure: Any = None) -> str:
    """Return the BibTeX entry for a figure, or without one for the book."""
    fields = {
        "author": f"{{{_tex(_author(config))}}}",
        "title": f"{{{_tex(_title(config, figure))}}}",
        "year": config.copyright,
        "note": _tex(_notes(config, figure)),
        "url": _address(config, figure),
    }
    body = "".join(f"  {key} = {{{value}}},\n" for key, value in fields.items() if value)
    return f"@misc{{uneven-field-data{'-' + figure['name'] if figure else ''},\n{body}}}"
