"""Find where a committed notebook says something other than a fresh run does.

Images differ between builds of the plotting libraries, so text and numbers are compared. What an
author typed must be the same. What was computed may differ as two processors' rounding does.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from io import BytesIO
from itertools import zip_longest
from typing import Any, NamedTuple

import pandas as pd

from book._ext.fieldbook.outputs import files

RECORDED = {"rtol": 1e-4, "atol": 1e-6}
PLOTTED = {"rtol": 1e-3, "atol": 1.5e-4}  # a pixel, or the last digit of a map's rounded values
CONTEXT = 60  # characters shown each side of a difference

_NUMBER = re.compile(r"(?<![\w.])[-+−]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[-+]?\d+)?")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|\w+|\S")


class Typed(NamedTuple):
    text: str

    def difference(self, new: "Typed") -> str:
        return _first_change(self.text, new.text, re.compile(r"(?s)."), str.__eq__)


class Printed(NamedTuple):
    text: str

    def difference(self, new: "Printed") -> str:
        return _first_change(self.text, new.text, _TOKEN, _rounds_alike)


class Values(NamedTuple):
    table: pd.DataFrame
    tolerance: dict[str, float]

    def difference(self, new: "Values") -> str:
        try:
            pd.testing.assert_frame_equal(
                self.table, new.table, check_dtype=False, **self.tolerance
            )
        except AssertionError as error:
            lines = str(error).splitlines()  # in the middle are whole columns
            return "; ".join(dict.fromkeys([lines[0], lines[-1]]))
        return ""


def _rounds_alike(old: str, new: str) -> bool:
    """Whether two words are the same, or numbers that are one last digit apart."""
    if not (_NUMBER.fullmatch(old) and _NUMBER.fullmatch(new)):
        return old == new
    a, b = (Decimal(word.replace("−", "-").replace(",", "")) for word in (old, new))
    last_digit = 10.0 ** min(int(number.as_tuple().exponent) for number in (a, b))
    return float(abs(a - b)) <= 1.001 * last_digit


def _first_change(old: str, new: str, token: re.Pattern[str], alike: Any) -> str:
    for pair in zip_longest(token.finditer(old), token.finditer(new)):
        if None in pair or not alike(pair[0][0], pair[1][0]):
            was, now = (
                _around(text, found.start() if found else len(text))
                for text, found in zip((old, new), pair, strict=True)
            )
            return f"{was!r} is now {now!r}"
    return ""


def _around(text: str, place: int) -> str:
    start, end = max(place - CONTEXT, 0), place + CONTEXT
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _contents(cell: Any) -> Iterator[Typed | Printed | Values]:
    yield Typed(cell.metadata.get("quadrat", {}).get("template", cell.source))
    yield Typed(f"tags: {cell.metadata.get('tags', [])}")
    yield Printed(cell.source)
    for output in cell.get("outputs", []):
        facts = output.get("metadata", {}).get("quadrat", {})
        data = output.get("data", {})
        if facts.get("kind") == "figure":
            yield Typed(facts["label"])
            yield from (Printed(facts["caption"]), Printed(facts["alt"]))
            table = pd.read_csv(BytesIO(files(output)[f"{facts['name']}.csv"]), low_memory=False)
            yield Values(table, PLOTTED)
        elif facts.get("kind") == "record":
            yield Printed(facts["cause"])
            yield Values(pd.DataFrame([facts["values"]]).sort_index(axis=1), RECORDED)
        else:
            yield Printed(output.get("text") or data.get("text/html") or data.get("text/plain", ""))


def _difference(old: Any, new: Any) -> str:
    return old.difference(new) if type(old) is type(new) else "an output has come or gone"


def differences(name: str, committed: Any, fresh: Any) -> list[str]:
    """Return the first difference in each cell."""
    if len(committed.cells) != len(fresh.cells):
        return [f"{name}: {len(committed.cells)} cells are now {len(fresh.cells)}"]
    found = []
    for index, (old, new) in enumerate(zip(committed.cells, fresh.cells, strict=True)):
        changes = (_difference(*pair) for pair in zip_longest(_contents(old), _contents(new)))
        if change := next(filter(None, changes), ""):
            found.append(f"{name}, cell {index + 1}: {change}")
    return found
