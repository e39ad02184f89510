"""From the files that a student handed in to a submission's code and data files."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import TypedDict

from passcast.course.files import (
    SOURCE_ENDINGS,
    is_test_file,
    join_sources,
    pack_files,
    stays_inside,
)
from passcast.course.schema import LONGEST_CODE
from passcast.course.text import decode
from passcast.errors import UserError
from passcast.importers.archives import Unpacker, archive_name
from passcast.importers.files import entries
from passcast.importers.notebooks import as_source

MOST_FILES = 500
"""In one submission, clutter aside."""
MOST_DATA_BYTES = 1_000_000
"""For the data files of one submission together. The smallest files are kept."""
LARGEST_FILE = 20_000_000
"""In bytes. Far above the longest code, as a notebook also holds its plots."""
MOST_BYTES = 100_000_000
"""What is read of one submission, an archive within it included."""

# What tools leave behind, and what is written for people rather than programs.
_CLUTTER_FOLDERS = re.compile(
    r"__pycache__|__MACOSX|node_modules|site-packages|venv|target|build|gradle"
    r"|cmake-build-.*|.*\.(egg-info|dSYM)"
)
_CLUTTER_FILES = re.compile(
    r"(?i)~\$.*|.*~|thumbs\.db|desktop\.ini|licen[sc]e(\.txt)?|readme(\.\w+)?|(gradlew|mvnw).*"
    r"|.*\.(class|py[co]|o|obj|a|so|dll|dylib|exe|jar|iml|ctxt|bak|swp|pdf|docx?|pptx?|odt|rtf|md)"
)
_EXECUTABLES = (b"\x7fELF", b"\xcf\xfa\xed\xfe")  # how they begin on Linux and macOS
_USES_FRAMEWORK = re.compile(rb"(?m)\b(unittest|pytest|junit)\b|^def test_")

Skip = Callable[[str, str], None]
"""Takes a file that is left out and the reason, as `Extract.skip` does."""


class ProgramCells(TypedDict):
    """The columns of a submission that come from its files."""

    code: str | None
    language: str | None
    data_files: str | None


NO_PROGRAM = ProgramCells(code=None, language=None, data_files=None)


def read_program(path: Path, skip: Skip) -> ProgramCells:
    """The program in a folder, an archive or a single file."""
    within = skipping_in(path.name if path.is_dir() else path.parent.name, skip)
    return program_of(read_files(path, within), within)


def program_of(files: Mapping[str, bytes], skip: Skip) -> ProgramCells:
    """The program that these files make, given by their paths within the submission."""
    files = _unwrapped({path: content for path, content in files.items() if not is_clutter(path)})
    if len(files) > MOST_FILES:
        skip("", f"over {MOST_FILES} files in one submission (its outcome is kept)")
        return NO_PROGRAM
    sources: dict[str, str] = {}
    data: dict[str, bytes] = {}
    for path, content in sorted(files.items()):
        if not stays_inside(path):
            skip(path, "a file whose path leads out of its submission")
        elif is_source(path):
            sources[path] = decode(content)
        elif path.lower().endswith(".ipynb"):
            try:
                sources.setdefault(*as_source(path, content))
            except UserError:
                skip(path, "a notebook that cannot be read")
        elif not content.startswith(_EXECUTABLES):
            data[path] = content
    # Copies of the tests are not part of the program, unless they are all that was handed in.
    sources = {
        path: text for path, text in sources.items() if not _holds_tests(path, text)
    } or sources
    return ProgramCells(
        code=join_sources(sources) if sources else None,
        language=language_of(list(sources)),
        data_files=pack_files(_within_limit(data, skip)) if sources else None,
    )


def read_files(path: Path, skip: Skip) -> dict[str, bytes]:
    """A folder's files by their paths within it, or one file by its name. Archives are opened."""
    if path.is_dir():
        return read_named(dict(_walk(path)), skip)
    return read_named({path.name: path}, skip)


def read_named(found: Mapping[str, Path], skip: Skip, unpack: bool = True) -> dict[str, bytes]:
    """The contents of files that belong together, under the paths that they are to have."""
    files: dict[str, bytes] = {}
    room = MOST_BYTES
    for name in sorted(found, key=lambda name: not is_source(name)):
        if is_clutter(name):
            continue
        size = found[name].stat().st_size
        if size > min(room, LARGEST_FILE):
            skip(name, f"a file over {LARGEST_FILE:,} bytes, or over {MOST_BYTES:,} with the rest")
        elif not archive_name(found[name]):
            with found[name].open("rb") as file:  # enough code to be too long, in any encoding
                files[name] = file.read(4 * LONGEST_CODE + 8 if is_source(name) else size)
            room -= size
        elif unpack:
            inner = _unpacked(found[name], name, room, skip)
            room -= sum(map(len, inner.values()))
            files = inner | files
        else:
            skip(name, "an archive within a submission's archive")
    return files


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in SOURCE_ENDINGS


def is_clutter(path: str) -> bool:
    *folders, name = path.split("/")
    hidden = name.startswith(".") or any(folder.startswith(".") for folder in folders)
    return hidden or any(
        [_CLUTTER_FILES.fullmatch(name), *map(_CLUTTER_FOLDERS.fullmatch, folders)]
    )


def language_of(paths: list[str]) -> str | None:
    """The language of most of these source files. A shell script counts only on its own."""
    endings = [PurePosixPath(path).suffix.lower() for path in paths]
    programs = [ending for ending in endings if ending != ".sh"] or endings
    languages = [language for ending in programs if (language := SOURCE_ENDINGS[ending][0])]
    return max(languages, key=languages.count, default=None)


def skipping_in(place: str, skip: Skip) -> Skip:
    """A `skip` that names each file as lying in this place."""
    return lambda path, reason: skip(PurePosixPath(place, path).as_posix(), reason)


def _walk(folder: Path, above: str = "") -> Iterator[tuple[str, Path]]:
    """Links are not followed: a student's could point at any file of the teacher's."""
    for entry in entries(folder):
        if entry.is_symlink():
            continue
        if entry.is_file():
            yield above + entry.name, entry
        elif not _CLUTTER_FOLDERS.fullmatch(entry.name):
            yield from _walk(entry, f"{above}{entry.name}/")


def _unpacked(archive: Path, name: str, room: int, skip: Skip) -> dict[str, bytes]:
    """Without the folder that was zipped, unless that is a Python package."""
    with tempfile.TemporaryDirectory(prefix="passcast-") as scratch:
        folder = Path(scratch)
        try:
            Unpacker(bytes_left=room).unpack(archive, folder)
        except UserError:
            skip(name, "an archive that is damaged, unsafe or too large")
            return {}
        inside = entries(folder)
        if len(inside) == 1 and inside[0].is_dir() and not (inside[0] / "__init__.py").exists():
            folder = inside[0]
        return read_named(dict(_walk(folder)), skipping_in(name, skip), unpack=False)


def _unwrapped(files: dict[str, bytes]) -> dict[str, bytes]:
    """Data files are opened from the project's own folder, which a student may hand in whole."""
    tops = {path.partition("/")[0] for path in files}
    if len(tops) != 1 or all(map(is_source, files)) or not tops.isdisjoint(files):
        return files
    top = tops.pop()
    is_package = top == "src" or f"{top}/__init__.py" in files
    in_use = re.compile(
        rb"(?:[\"'/]|\bfrom |\bimport )%b[/.]" % re.escape(top).encode(errors="replace")
    )
    if is_package or not stays_inside(top) or any(map(in_use.search, files.values())):
        return files
    return _unwrapped({path.partition("/")[2]: content for path, content in files.items()})


def _holds_tests(path: str, text: str) -> bool:
    named_so = is_test_file(path, b"") or PurePosixPath(path).name == "conftest.py"
    content = text.encode()
    return (named_so or is_test_file(path, content)) and bool(_USES_FRAMEWORK.search(content))


def _within_limit(data: Mapping[str, bytes], skip: Skip) -> dict[str, bytes]:
    kept, room = {}, MOST_DATA_BYTES
    for path in sorted(data, key=lambda path: len(data[path])):
        room -= len(data[path])
        if room >= 0:
            kept[path] = data[path]
        else:
            skip(path, f"data files over {MOST_DATA_BYTES:,} bytes in one submission")
    return kept
