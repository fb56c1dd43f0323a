import pytest

from fasttree._wording import naming_flags
from fasttree.io import read_table


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, name="table.csv", **options: read_table(write(content, name), **options)


@pytest.fixture(autouse=True)
def flags_in_messages():
    with naming_flags():
        yield
