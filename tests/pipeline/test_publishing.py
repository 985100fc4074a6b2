import shutil

import pytest

from fdacore.errors import InputError
from fdacore.tasks.publishing import publish
from fdacore.tasks.store import storing


def stored(text):
    with storing(".csv") as new:
        new.path.write_text(text)
    return new.file


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def test_an_edited_result_is_kept(tmp_path):
    out, files = tmp_path / "out", {"a.csv": stored("1")}
    publish(out, "run", files, {})
    (out / "a.csv").write_text("my notes")
    publish(out, "run", files, {})
    assert contents(out)["a.csv"] == "1"
    assert contents(tmp_path / "out.earlier-1")["a.csv"] == "my notes"


@pytest.mark.parametrize("command", ["run", "predict"])
def test_a_folder_with_anything_else_is_refused(tmp_path, command):
    publish(tmp_path / "out", command, {"a.csv": stored("1")}, {})
    if command == "run":
        (tmp_path / "out" / "thesis.txt").write_text("")
    with pytest.raises(InputError, match="no earlier result"):
        publish(tmp_path / "out", "run", {"a.csv": stored("2")}, {})


def test_a_failed_write_leaves_things_as_they_were(tmp_path, monkeypatch):
    publish(tmp_path / "old", "run", {"a.csv": stored("1")}, {})
    before = contents(tmp_path / "old")

    def full_disk(source, target):
        target.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full_disk)
    for name in ("old", "new"):
        with pytest.raises(OSError, match="No space"):
            publish(tmp_path / name, "run", {"a.csv": stored("2")}, {})
    assert [entry.name for entry in tmp_path.iterdir()] == ["old"]
    assert contents(tmp_path / "old") == before


def test_large_results_share_space_with_the_cache_but_not_with_each_other(tmp_path, monkeypatch):
    monkeypatch.setenv("FDACORE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("fdacore.tasks.publishing.LINKED_BYTES", 0)
    file = stored("rows")
    for name in ("first", "second"):
        publish(tmp_path / name, "run", {"a.csv": file}, {})
    assert (tmp_path / "first" / "a.csv").samefile(file.path)
    (tmp_path / "first" / "a.csv").write_text("edited")
    assert contents(tmp_path / "second")["a.csv"] == "rows"
    with pytest.raises(ValueError, match="damaged"):
        type(file).model_validate(file.model_dump())
    assert stored("rows").path.read_text() == "rows"
    assert contents(tmp_path / "first")["a.csv"] == "edited"
