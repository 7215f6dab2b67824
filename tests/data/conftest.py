import pytest

from deepshift.data.load import load
from deepshift.data.settings import DataSettings
from deepshift.errors import UserError


@pytest.fixture
def write(tmp_path):
    """Save text, whose lines may be indented, or a DataFrame; give back the path."""

    def write(content, name="sales.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, str):
            lines = [line.lstrip(" ") for line in content.strip(" \n").split("\n")]
            path.write_bytes("\n".join([*lines, ""]).encode(encoding))
        else:
            content.to_csv(path, index=False)
        return str(path)

    return write


@pytest.fixture
def read(write):
    """Load one file, or a list of them, given by content."""

    def read(content, **settings):
        if isinstance(content, list):
            path = [write(part, f"{name}.csv") for name, part in zip("abc", content, strict=False)]
        else:
            path = write(content)
        return load(DataSettings(path=path, **settings))

    return read


@pytest.fixture
def offered(read):
    """The reading of each choice in the question that a file must bring up."""

    def offered(content, match=None, **settings):
        with pytest.raises(UserError, match=match) as question:
            read(content, **settings)
        return [read(content, **settings | choice) for choice in question.value.choices]

    return offered
