import pytest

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
def read_text(write):
    return lambda content, **options: read(write(content), **options)


@pytest.fixture
def summary():
    return lambda curves: Summary.model_validate_json(curves.attrs["summary"])
