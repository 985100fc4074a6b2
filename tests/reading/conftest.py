import pytest
import xarray as xr

from fdacore.reading.api import read
from fdacore.reading.summary import Summary


@pytest.fixture
def write(tmp_path):
    """Save text, or rows of cells, as a file."""

    def write(content, name="curves.csv", delimiter=",", encoding="utf-8"):
        if not isinstance(content, str):
            content = "".join(delimiter.join(map(str, row)) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding))
        return path

    return write


@pytest.fixture
def read_text(write, read_twice):
    return lambda content, **options: read_twice(write(content), **options)


@pytest.fixture
def summary():
    return lambda curves: Summary.model_validate_json(curves.attrs["summary"])


@pytest.fixture
def read_twice(summary, monkeypatch):
    """Read a file, and check that obeying its spec, with no inference, gives the same."""

    def read_twice(path, **options):
        guessed = read(path, **options)
        with monkeypatch.context() as patch:
            patch.setattr("fdacore.reading.combine.inputs.infer", None)
            xr.testing.assert_equal(
                read(path, spec=summary(guessed).spec or None, **options), guessed
            )
        return guessed

    return read_twice
