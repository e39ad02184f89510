"""From what the user names to extracts: archives are unpacked, and formats told by their files."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from passcast.errors import UserError
from passcast.importers.archives import DEEPEST_PATH, Unpacker, archive_name
from passcast.importers.extract import Extract
from passcast.importers.files import DOWNLOAD
from passcast.importers.formats import (
    FORMATS,
    LAYOUT,
    exports_in,
    format_of,
    reader,
    table,
    tree,
)
from passcast.importers.layouts import PathLayout
from passcast.importers.options import Options
from passcast.progress import track

DEEPEST_ARCHIVE = 3

Source = Any
"""A path, or a data frame of Polars or pandas."""


def read_sources(sources: Sequence[Source], options: Options) -> list[Extract]:
    extracts: list[Extract] = []
    for source in track(sources, "Reading sources"):
        if isinstance(source, str | PathLike):
            extracts += _read_path(Path(source), options)
        else:
            extracts.append(Extract("the data frame", options, format="table"))
            table.read_frame(_as_polars(source), extracts[-1])
    if options.format and all(extract.format != options.format for extract in extracts):
        raise UserError(f"No source is in the format '{options.format}'.")
    if options.layout and all(extract.format != LAYOUT for extract in extracts):
        raise UserError(f"--layout {options.layout}: no source is a tree of students' files.")
    return extracts


def _as_polars(frame: Any) -> pl.DataFrame:
    if hasattr(frame, "notna"):  # by way of Python values, which needs no PyArrow
        frame = frame.astype(object).where(frame.notna(), None).rename(columns=str).to_dict("list")
    return pl.DataFrame(frame, strict=False)


def _read_path(path: Path, options: Options) -> list[Extract]:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    extracts = list(_Walk(options).read(path, _name_of(path), str(path)))
    if not any(extract.format for extract in extracts):
        raise UserError(
            f"{path} is in none of the formats: {', '.join(FORMATS)}. For a tree of students' "
            "files, say what its names mean, as in --layout '{problem}/{student}'."
        )
    return extracts


def _name_of(path: Path) -> str:
    path = path.resolve()
    return archive_name(path) or (path if path.is_dir() else path.parent).name


def _only_wraps(name: str, inside: list[Path], archives: int) -> bool:
    """`hw1.zip/assignment_42_export` is `hw1`. But every download is called `submissions.zip`."""
    alone = len(inside) == 1 and inside[0].is_dir()
    return alone and bool(archives or "export" in inside[0].name) and not DOWNLOAD.fullmatch(name)


@dataclass
class _Walk:
    """A folder that is no export itself stands for what it holds."""

    options: Options
    unpacker: Unpacker = field(default_factory=Unpacker)

    def read(
        self, path: Path, name: str, origin: str, folders: int = 0, archives: int = 0
    ) -> Iterator[Extract]:
        if folders > DEEPEST_PATH or archives > DEEPEST_ARCHIVE:
            raise UserError(
                f"{origin} lies over {DEEPEST_PATH} folders or {DEEPEST_ARCHIVE} archives deep."
            )
        if archive_name(path):
            with tempfile.TemporaryDirectory(prefix="passcast-") as scratch:
                archive = Extract(origin, self.options)
                for link in self.unpacker.unpack(path, Path(scratch)):
                    archive.skip(link, "a link that does not lead to a file of its archive")
                if archive.left_out.height:
                    yield archive
                try:
                    yield from self.read(Path(scratch), name, origin, folders, archives + 1)
                except UserError as error:
                    raise UserError(str(error).replace(scratch, origin)) from None
            return
        extract = Extract(origin, self.options, self.options.problem or name)
        if self.options.layout and path.is_dir():
            yield from self._read_laid_out(path, name, origin)
        elif found := format_of(path, self.options.format):
            extract.format = found
            reader(found).read(path, extract)
            yield extract
        elif inside := [it for it in exports_in(path) if it.resolve() not in self.options.ignore]:
            for entry in track(inside, f"Reading {origin}"):
                inner = name if _only_wraps(name, inside, archives) else _name_of(entry)
                yield from self.read(entry, inner, f"{origin}/{entry.name}", folders + 1, archives)
        else:
            extract.skip(None, "not in a known format")
            yield extract

    def _read_laid_out(self, path: Path, name: str, origin: str) -> Iterator[Extract]:
        """Folders of problems are read as ever, and the others by the layout."""
        layout = PathLayout(self.options.layout or "")
        catalogues, trees = tree.divide(path, name, layout)
        plain = _Walk(replace(self.options, layout=None), self.unpacker)
        for folder in (it for it in catalogues if it.resolve() not in self.options.ignore):
            place = Path(origin, folder.relative_to(path)).as_posix()
            yield from plain.read(folder, name if folder == path else folder.name, place)
        for folder in (it for it in trees if it.resolve() not in self.options.ignore):
            place = Path(origin, folder.relative_to(path)).as_posix()
            extract = Extract(place, self.options, self.options.problem or name, format=LAYOUT)
            tree.read(folder, extract, layout)
            yield extract
