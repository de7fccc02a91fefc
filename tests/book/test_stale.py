import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.stale import differences


def filled(text):
    return new_markdown_cell(text, metadata={"quadrat": {"template": "{{ x }}"}})


def printed(text):
    return new_code_cell("x", outputs=[new_output("stream", name="stdout", text=text)])


def compare(make, old, new):
    return differences("demo", *(new_notebook(cells=[make(text)]) for text in (old, new)))


@pytest.mark.parametrize("make", [filled, printed])
@pytest.mark.parametrize(
    ("old", "new", "allowed"),
    [
        ("It is 0.163 mm.", "It is 0.164 mm.", True),
        ("−0.01 ± 0.02", "0.00 ± 0.02", True),
        ("1,999 and 9.9%", "2,000 and 10.0%", True),
        ("It is 0.163 mm.", "It is 0.165 mm.", False),
        ("0.1", "0.19", False),
        ("8e-12", "8e-11", False),
        ("−0.3", "0.3", False),
        ("M1 wins", "M2 wins", False),
        ("It is 2", "It is 2 or 3", False),
    ],
)
def test_a_computed_number_may_be_one_last_digit_out(make, old, new, allowed):
    assert (compare(make, old, new) == []) == allowed


@pytest.mark.parametrize("make", [new_code_cell, new_markdown_cell])
def test_a_typed_number_may_not(make):
    assert compare(make, "n = 4", "n = 5") == ["demo, cell 1: 'n = 4' is now 'n = 5'"]


def test_a_difference_far_into_a_paragraph_is_shown():
    (report,) = compare(filled, *(f"{'Words. ' * 99}It is {x}." for x in (0.25, 0.31)))
    assert "It is 0.25.' is now" in report and report.endswith("It is 0.31.'")
