import pytest


@pytest.fixture
def files(tmp_path):
    """Write {relative path: text or bytes}, and return the first path's top file or folder."""

    def write(contents):
        for name, content in contents.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / next(iter(contents)).split("/")[0]

    return write
