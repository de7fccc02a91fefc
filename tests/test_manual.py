"""The README's example runs, and the manual explains every argument."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def functions(owner):
    """Yield the functions and methods that autodoc shows for a module or a class."""
    for name in getattr(owner, "__all__", vars(owner)):
        member = getattr(owner, name)
        if name.startswith("_") or not (inspect.isfunction(member) or inspect.isclass(member)):
            continue
        if inspect.ismodule(owner) and not member.__module__.startswith(owner.__name__):
            continue  # imported from elsewhere
        if inspect.isclass(member):
            yield from functions(member)
        elif member.__doc__:
            yield member


def arguments(function):
    return set(inspect.signature(function).parameters) - {"self"}


def explained(function):
    """Return the names in the Parameters section that have a description under them."""
    section = inspect.getdoc(function).partition("Parameters\n----------\n")[2].split("\n\n")[0]
    entries = re.findall(r"^(\S[^:\n]*).*\n +\S", section, re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(entries)))


MANUAL = "\n".join(path.read_text("utf-8") for path in sorted(ROOT.glob("book/reference/*.md")))
SHOWN = [
    function
    for name in re.findall(r"auto(?:module|class):: (\S+)\n +:members:", MANUAL)
    for function in functions(pkgutil.resolve_name(name))
    if arguments(function)
]


def test_the_manual_is_searched_in_full():
    assert len(SHOWN) > 60


@pytest.mark.parametrize("function", SHOWN, ids=lambda f: f"{f.__module__}.{f.__qualname__}")
def test_every_argument_is_explained(function):
    assert explained(function) == arguments(function)


def test_the_readme_example_runs_alone(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    exec(example, {"__name__": "__main__"})
    assert "estimate" in capsys.readouterr().out
