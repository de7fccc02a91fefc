import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from tools import lab, seal


@pytest.fixture
def publish(tmp_path):
    (tmp_path / "notebooks").mkdir()

    def write(name, text):
        path = tmp_path / f"notebooks/{name}.ipynb"
        seal.write(new_notebook(cells=[new_markdown_cell(text)]), path)
        return path

    return write


def test_a_readers_copies_follow_the_book_until_they_are_changed(tmp_path, publish):
    publish("edited", "First"), publish("unopened", "First")
    folder = lab.make_copies(tmp_path)
    mine = nbformat.read(folder / "edited.ipynb", 4)
    mine.cells[0].source = "Mine"
    nbformat.write(mine, folder / "edited.ipynb")

    publish("edited", "Second"), publish("unopened", "Second")
    lab.make_copies(tmp_path)
    texts = {path.stem: nbformat.read(path, 4).cells[0].source for path in folder.iterdir()}
    assert texts == {"edited": "Mine", "unopened": "Second"}


def test_line_endings_are_no_change_and_a_damaged_file_is_one(publish):
    path = publish("demo", "Two\nlines")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert not seal.holds_changes(path)
    path.write_bytes(path.read_bytes()[:-9])
    assert seal.holds_changes(path)
