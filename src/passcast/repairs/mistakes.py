"""The catalogue of mistakes: `mistakes.toml`, and a teacher's own file in the same form."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.resources import files
from itertools import permutations
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from passcast.errors import UserError
from passcast.repairs.changes import Change, Place
from passcast.syntax import Language, language_named

Category = Literal["mistake", "format", "compile", "stub", "change", "case", "unclear", "rewrite"]
UNNAMED = ("unclear", "rewrite")
"""The categories whose headings name no mistake. Programs with one such key may share nothing."""
RECOGNISING_FIELDS = {"changes", "swaps", "removes", "adds", "error", "crash"}


class Mistake(BaseModel):
    """One entry. It is recognised by `changes` and `swaps`, or by one of the fields after them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    key: str = Field(min_length=1)
    heading: str = Field(min_length=1)
    category: Category = "mistake"
    languages: tuple[Language, ...] = ("python", "java", "c", "cpp")

    changes: tuple[tuple[str, str], ...] = ()
    """Pairs of the wrong code and the right code."""
    swaps: tuple[str, ...] = ()
    """Pieces of code, any of which may have been written for any other."""
    place: Place | None = None
    certain: bool = False
    """Whether it is a mistake in its own right, even in a program that needs much else."""

    removes: tuple[str, ...] = ()
    """Words, one of which the repair takes out while it brings in one of `adds`."""
    adds: tuple[str, ...] = ()
    """Without `removes`: words, none of which the program has, and one of which it gains."""
    error: re.Pattern[str] | None = None
    """What the compiler says."""
    crash: re.Pattern[str] | None = None
    """What a test that ends in an error says."""

    @field_validator("languages", mode="before")
    @classmethod
    def _read_languages(cls, given: Any) -> Any:
        """One language needs no list, and `C++` is `cpp`."""
        names = given if isinstance(given, list | tuple) else [given]
        return [language_named(name) or name if isinstance(name, str) else name for name in names]

    @model_validator(mode="after")
    def _check_patterns(self) -> "Mistake":
        if any(not wrong.strip() for wrong, _ in self.changes) or not all(self.swaps):
            raise ValueError("the wrong side of a change must not be empty")
        return self

    def changes_in(self, language: Language) -> list[Change]:
        pairs = [*self.changes, *permutations(self.swaps, 2)] if language in self.languages else []
        return [Change(wrong, right, language, self.place) for wrong, right in pairs]


class Mistakes:
    """The entries that apply to one language. Where several fit a repair, the first names it."""

    def __init__(self, entries: Sequence[Mistake], language: Language) -> None:
        self.language = language
        self.entries = [entry for entry in entries if language in entry.languages]
        self._by_key = {entry.key: entry for entry in entries}

    def __getitem__(self, key: str) -> Mistake:
        return self._by_key[key]

    @cached_property
    def changes(self) -> list[tuple[Mistake, Change]]:
        return [(e, change) for e in self.entries for change in e.changes_in(self.language)]

    def for_error(self, message: str) -> Mistake | None:
        return next((e for e in self.entries if e.error and e.error.search(message)), None)

    def for_crash(self, message: str) -> Mistake | None:
        return next((e for e in self.entries if e.crash and e.crash.search(message)), None)


def read_mistakes(path: Path | str | None = None) -> tuple[Mistake, ...]:
    """The built-in entries, after those of the teacher's file.

    An entry with a built-in key adds to that mistake and replaces its heading, not its category.
    """
    if path is None:
        return _built_in()
    try:
        own = _entries(Path(path).read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not text in UTF-8.") from None
    built_in = {entry.key: entry for entry in reversed(_built_in())}
    for number, entry in enumerate(own, start=1):
        if entry.key not in built_in and not entry.model_fields_set & RECOGNISING_FIELDS:
            raise UserError(
                f"{path}, mistake {number}: '{entry.key}' is no built-in key, so it needs one of "
                f"{', '.join(sorted(RECOGNISING_FIELDS))} to be recognised by."
            )
    names = {entry.key: {"heading": entry.heading} for entry in reversed(own)}
    for key in names.keys() & built_in.keys():
        names[key]["category"] = built_in[key].category
    return tuple(entry.model_copy(update=names.get(entry.key)) for entry in (*own, *_built_in()))


@cache
def _built_in() -> tuple[Mistake, ...]:
    return _entries(
        files(__package__).joinpath("mistakes.toml").read_text("utf-8"), "mistakes.toml"
    )


def _entries(text: str, origin: str) -> tuple[Mistake, ...]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{origin} is not TOML: {error}") from None
    tables = document.get("mistake", [])
    if set(document) - {"mistake"} or not isinstance(tables, list):
        raise UserError(f"{origin} must hold only tables that begin with [[mistake]].")
    entries = []
    for number, table in enumerate(tables, start=1):
        try:
            entries.append(Mistake.model_validate(table))
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, e['loc']))} {e['msg']}".strip() for e in error.errors()]
            raise UserError(f"{origin}, mistake {number}: {'; '.join(faults)}.") from None
    return tuple(entries)
