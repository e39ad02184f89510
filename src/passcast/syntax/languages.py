"""Which language a program is in."""

import re
from typing import get_args

import polars as pl

from passcast.course import Course
from passcast.syntax.trees import Language, parses

SPELLINGS: dict[str, Language] = {
    **dict.fromkeys(["python", "py", "pypy", "cpython"], "python"),
    **dict.fromkeys(["java", "jdk", "openjdk"], "java"),
    **dict.fromkeys(["c++", "cpp", "cc", "cxx", "hpp", "g++", "clang++", "gnu++"], "cpp"),
    **dict.fromkeys(["c", "gcc", "clang"], "c"),
}
OTHERS = {"objective", "c#"}


def language_named(spelling: str | None) -> Language | None:
    """The language of a name such as `GNU C++17`, `Python 3` or `.java`; None for any other."""
    words = re.findall(r"[a-z]+[+#]*", (spelling or "").lower())
    if OTHERS.intersection(words):
        return None
    return next((language for word, language in SPELLINGS.items() if word in words), None)


def with_languages(rows: pl.DataFrame, course: Course) -> pl.DataFrame:
    """The rows, with `language` set to a `Language` or to null.

    It is the row's own language, else its problem's. Where neither names one, it is the first
    language in which the row's `code` parses.
    """
    of_problem = pl.col("problem").replace_strict(
        course.problems["problem"], course.problems["language"], default=None
    )
    own = [pl.col("language")] if "language" in rows else []
    named = rows.with_columns(language=pl.coalesce(*own, of_problem).cast(pl.String))["language"]
    known = {spelling: language_named(spelling) for spelling in named.drop_nulls().unique()}
    languages = named.replace(known)
    if "code" in rows:
        unnamed = (named.is_null() & rows["code"].is_not_null()).arg_true()
        guesses = pl.Series(map(_guess, rows["code"].gather(unnamed)), dtype=pl.String)
        languages = languages.scatter(unnamed, guesses)
    return rows.with_columns(language=languages)


def solution_of(course: Course, problem: str) -> tuple[str | None, Language | None]:
    """A problem's solution, and its language as `with_languages` finds it."""
    row = course.problems.filter(problem=problem).select("problem", code="solution")
    code, language = with_languages(row, course).select("code", "language").row(0)
    return code, language


def _guess(code: str) -> Language | None:
    return next((language for language in get_args(Language) if parses(code, language)), None)
