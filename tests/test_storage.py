import pytest

from passcast.storage import atomic_file, atomic_folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write():
        with atomic_file(tmp_path / "a") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write()
    assert contents(tmp_path) == {"a": "old"}


def test_a_folder_output_replaces_its_own_entries_and_keeps_the_users(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    for name in ("a.csv", "b.csv", "notes.txt"):
        (folder / name).write_text("old")
    with atomic_folder(folder, owns=("a.csv", "b.csv")) as draft:
        (draft / "a.csv").write_text("new")
    assert contents(folder) == {"a.csv": "new", "notes.txt": "old"}
