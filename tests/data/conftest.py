import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes as a file, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def column_file(write):
    """A file whose column x has these cells, beside a target y."""

    def save(cells, separator="\t"):
        rows = (f"{cell}{separator}{'ab'[row % 2]}\n" for row, cell in enumerate(cells))
        return write(f"x{separator}y\n" + "".join(rows))

    return save
