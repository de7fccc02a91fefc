"""Write citations and a list of references as plain Markdown, which any notebook can show."""

import re
from pathlib import Path
from typing import Any

from pybtex.database import parse_file

_CITATION = re.compile(r"\[(@\w+(?:;\s@\w+)*)\]|(?<![\w`/])@([a-z]\w+)")


def _plain(text: str) -> str:
    return re.sub(r"[{}\\]", "", text).replace("--", "–")


def _surname(person: Any) -> str:
    return _plain(" ".join(person.prelast_names + person.last_names))


def _name(person: Any) -> str:
    initials = "".join(name[0] for name in person.first_names + person.middle_names)
    return f"{_surname(person)} {initials}".strip()


def _authors(entry: Any) -> str:
    names = [_surname(person) for person in entry.persons["author"]]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)


def _year(entry: Any) -> str:
    return entry.fields.get("year", "undated")


def _reference(entry: Any) -> str:
    field = {key: _plain(value) for key, value in entry.fields.items()}
    people = ", ".join(map(_name, entry.persons["author"]))
    text = f"{people} ({_year(entry)}). {field.get('title', '')}".rstrip(". ")
    text += "" if text.endswith("?") else "."
    if outlet := field.get("journal") or field.get("publisher") or field.get("howpublished"):
        place = ": ".join(field[key] for key in ("volume", "pages") if key in field)
        text += f" *{outlet}* {place}".rstrip() + "."
    if "doi" in field:
        text += f" [doi:{field['doi']}](<https://doi.org/{field['doi']}>)"
    return text


class Bibliography:
    """Expand ``@key`` to "Author (year)" and ``[@key; @other]`` to "(Author year; ...)"."""

    def __init__(self, path: Path) -> None:
        self._entries = parse_file(path, "bibtex", encoding="utf-8").entries
        self._cited: dict[str, Any] = {}

    def _entry(self, key: str) -> Any:
        if key not in self._entries:
            raise ValueError(f"@{key} is not in the bibliography.")
        return self._cited.setdefault(key, self._entries[key])

    def expand(self, prose: str) -> str:
        def cite(match: re.Match[str]) -> str:
            if match[2]:
                entry = self._entry(match[2])
                return f"{_authors(entry)} ({_year(entry)})"
            entries = [self._entry(key) for key in re.findall(r"\w+", match[1])]
            return f"({'; '.join(f'{_authors(entry)} {_year(entry)}' for entry in entries)})"

        return _CITATION.sub(cite, prose)

    def references(self) -> list[str]:
        """Return what has been cited so far, in alphabetical order."""
        return sorted(map(_reference, self._cited.values()), key=str.casefold)

    def everything(self) -> list[str]:
        """Return every entry, cited or not, in alphabetical order."""
        return sorted(map(_reference, self._entries.values()), key=str.casefold)
