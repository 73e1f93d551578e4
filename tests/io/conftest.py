import pytest

from reticent.io.tables import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes, and read the file with ``--read`` settings given as keywords."""

    def run(content, name="table.csv", encoding=None, **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, encoding, settings)

    return run
