"""From cells as people spell them to values. What cannot be read becomes null."""

from collections.abc import Callable, Mapping

import polars as pl

from passcast.course.tables import name_key

UNGRADED = "ungraded"
BLANKS = ("", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n")

# Whole numbers with a mark between their thousands.
_WITH_DOTS, _WITH_COMMAS = r"-?[1-9]\d{0,2}(\.\d{3})+", r"-?[1-9]\d{0,2}(,\d{3})+"

_SPELLINGS = {
    "pass": "pass passed passing p ac accepted ok correct right success successful solved",
    "wrong": "wrong wa wronganswer fail failed failing failure incorrect unsolved testfailed "
    "rejected partial partiallycorrect partiallyaccepted pe presentationerror challenged hacked",
    "error": "error err re rte runtime runtimeerror runerror exception crash nzec segfault "
    "segmentationfault ole outputlimitexceeded securityviolated",
    "timeout": "timeout timedout tle tl timelimit timelimitexceeded idlenesslimitexceeded",
    "memory": "memory mle ml memorylimit memorylimitexceeded outofmemory",
    "compile_error": "compileerror ce compilationerror compilererror compiletimeerror "
    "compilationfailed syntaxerror builderror buildfailed",
    UNGRADED: "ungraded notgraded pending queued inqueue running testing judging submitted "
    "skipped notrun systemerror internalerror judgeerror judgementfailed",
}

_VERDICTS = {word: verdict for verdict, words in _SPELLINGS.items() for word in words.split()}
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "✓", "✔"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "✗", "✘"], False),
}


def text(cells: pl.Series) -> pl.Series:
    """Cells of any type as text. An id that a data frame holds as 12.0 is `12`."""
    if isinstance(cells.dtype, pl.List):
        return cells.cast(pl.List(pl.String)).list.join(";")
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def labels(cells: pl.Series) -> pl.Series:
    """Ids and names: without stray spaces, with accents in one form, and null where empty."""
    cells = text(cells)
    if not cells.count():
        return cells
    distinct = cells.unique().drop_nulls()
    tidy = distinct.str.normalize("NFC").str.replace_all("\xa0", " ").str.strip_chars()
    untidy = (tidy != distinct) | (tidy == "")
    if not untidy.any():
        return cells
    return cells.replace(distinct.filter(untidy), tidy.filter(untidy).replace("", None))


def is_blank(cells: pl.Series) -> pl.Series:
    """Where a number, time or verdict is absent rather than misspelt."""
    return text(cells).str.strip_chars().str.to_lowercase().is_in(BLANKS).fill_null(True)


def numbers(cells: pl.Series) -> pl.Series:
    """Also `0,5`, `50%` and `5/10`. A column whose only commas are like `1,200` is unreadable.

    Among decimal commas, `1.200` and `1.200,5` have a dot between their thousands.
    """
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values = cells.cast(pl.Float64)
    else:
        values = _by_distinct(text(cells), _parse_numbers)
    return values.set(~values.is_finite().fill_null(True), None)


def may_hold_thousands(cells: pl.Series) -> bool:
    """Whether a column has no commas, and dots only as in `1.200`."""
    if cells.dtype != pl.String:
        return False
    marked = cells.filter(cells.str.contains(r"[.,]")).str.strip_chars()
    return marked.len() > 0 and marked.str.contains(f"^{_WITH_DOTS}$").all()


def has_decimal_commas(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    filled = cells.drop_nulls().str.strip_chars()
    are_numbers = filled.str.contains(r"^-?\d+(\.\d{3})*(,\d+)?$").all()
    return are_numbers and filled.str.contains(r",\d\d?$").any()


def flags(cells: pl.Series) -> pl.Series:
    return _translated(cells, _FLAGS.get, pl.Boolean())


def verdicts(cells: pl.Series, spellings: Mapping[str, str] | None = None) -> pl.Series:
    """Verdicts, and `UNGRADED` for a word such as `pending`. `spellings` are the user's own."""
    own = {word.strip().casefold(): verdict for word, verdict in (spellings or {}).items()}

    def verdict(word: str) -> str | None:
        if word in own:
            return own[word]
        if word in _FLAGS:
            return "pass" if _FLAGS[word] else "wrong"
        # Judges add details: "Wrong answer on test 3", "Runtime error (SIGSEGV)".
        return _VERDICTS.get(name_key(word.partition(" on ")[0].partition("(")[0]))

    return _translated(cells, verdict, pl.String())


def _translated(cells: pl.Series, meaning: Callable[[str], object], kind: pl.DataType) -> pl.Series:
    def translate(words: pl.Series) -> pl.Series:
        tidy = words.str.normalize("NFKC").str.strip_chars()
        return pl.Series([meaning(word.casefold()) for word in tidy], dtype=kind)

    return _by_distinct(text(cells), translate)


def _by_distinct(cells: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    distinct = cells.unique().drop_nulls()
    values = read(distinct)
    if values.equals(distinct, check_dtypes=True):
        return cells
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def _parse_numbers(words: pl.Series) -> pl.Series:
    words = words.str.normalize("NFKC").str.replace_all(r"\s", "")
    with_comma = words.filter(words.str.contains(","))
    if not with_comma.str.contains(rf"^{_WITH_COMMAS}(\.\d+)?$").all():
        grouped = words.str.contains(rf"^{_WITH_DOTS}(,\d+)?(%|/.*)?$")
        words = words.str.replace_all(".", "", literal=True).zip_with(grouped, words)
        words = words.str.replace_all(",", ".")
    parts = words.str.replace("%$", "/100").str.splitn("/", 2).struct.unnest()
    points, maximum = (part.cast(pl.Float64, strict=False) for part in parts.fill_null("1"))
    return points / maximum
