"""The data that the page's scripts draw from and export, laid out to be small.

Students are referred to by their place in the list, and titles and concepts by their place in a
list of names.
"""

from dataclasses import asdict
from typing import Any

import polars as pl

from passcast.methods.interface import PROGRAMS
from passcast.report.contents import Contents
from passcast.report.expected_bugs import LikelyBug
from passcast.report.markup import DECIMALS, LONGEST_PROGRAM, LONGEST_VALUE, VERDICT_WORDS
from passcast.report.mastery import ABILITY, WEAK, ClassMastery
from passcast.report.models import IS_WHOLE
from passcast.warning import KINDS


def forecast_programs(report: Contents) -> pl.DataFrame:
    """The distinct forecast programs: program (a number), problem and code."""
    written = report.forecasts.unpivot(list(PROGRAMS), index="problem", value_name="text")
    programs = written.select("problem", code="text").filter(pl.col("code").str.strip_chars() != "")
    return programs.unique(maintain_order=True).with_row_index("program")


def payload(report: Contents, programs: pl.DataFrame) -> dict[str, Any]:
    concepts = pl.Enum([ABILITY, *report.mastery.concepts["concept"]])
    titles = pl.Enum(report.history["title"].unique().sort())
    students = report.students.with_columns(pl.col(pl.Float64).round(DECIMALS))
    for table in (
        _cells(report, programs),
        _history(report.history, titles),
        _mastery(report.mastery, concepts),
        _habits(report),
    ):
        students = students.join(table, on="student", how="left", maintain_order="left")
    heading = report.heading
    return {
        "subject": heading.subject,
        "lookingBack": heading.looking_back,
        "listLooksAhead": heading.list_looks_ahead,
        "question": report.list_summary.question if report.list_summary else None,
        "kinds": {name: {"label": kind.label, "help": kind.help} for name, kind in KINDS.items()},
        "weak": WEAK,
        "items": _items(report).to_dicts(),
        "students": students.to_dicts(),
        "titles": titles.categories.to_list(),
        "concepts": concepts.categories.to_list(),
        "submissions": _submissions(report).to_dicts(),
        **_likely_bugs(report),
    }


def _items(report: Contents) -> pl.DataFrame:
    return report.items.join(report.problems, on="problem", maintain_order="left").select(
        "problem",
        "title",
        "test",
        "label",
        "hidden",
        _clipped(pl.col("given", "wanted"), LONGEST_VALUE),
    )


def _cells(report: Contents, programs: pl.DataFrame) -> pl.DataFrame:
    """Per student: `chances` and `outcomes` by item, `solving` and two programs by problem."""
    failing = programs.rename({"program": "failing", "code": "failing_code"})
    return (
        report.items.select("problem", "test")
        .join(report.forecasts, on=["problem", "test"], nulls_equal=True, maintain_order="left")
        .join(programs, on=["problem", "code"], how="left", maintain_order="left")
        .join(failing, on=["problem", "failing_code"], how="left", maintain_order="left")
        .group_by("student")
        .agg(
            chances=pl.col("probability").round(DECIMALS),
            outcomes=_digits(pl.col("passed")),
            solving=pl.col("solving").round(DECIMALS).filter(IS_WHOLE),
            programs=pl.col("program").filter(IS_WHOLE),
            failing=pl.col("failing").filter(IS_WHOLE),
        )
    )


def _likely_bugs(report: Contents) -> dict[str, Any]:
    """`likelyBugs` by problem. A bug is its place in `bugHeadings`, its chance and a count."""
    headings: dict[str, int] = {}
    places = {student: place for place, student in enumerate(report.students["student"])}

    def packed(bugs: list[LikelyBug]) -> list[tuple[int, float, int]]:
        return [
            (headings.setdefault(bug.heading, len(headings)), round(bug.chance, DECIMALS), bug.made)
            for bug in bugs
        ]

    by_problem = [
        likely
        and {
            "isNew": likely.is_new,
            "isSimulated": likely.is_simulated,
            "backtest": asdict(likely.backtest),
            "forClass": packed(likely.for_class),
            "personal": {places[student]: packed(own) for student, own in likely.personal.items()},
        }
        for likely in map(report.bugs.likely.get, report.items.filter(IS_WHOLE)["problem"])
    ]
    return {"likelyBugs": by_problem, "bugHeadings": list(headings)}


def _history(history: pl.DataFrame, titles: pl.Enum) -> pl.DataFrame:
    """Per student: `titles` and `attempts` by step, and how many steps are `omitted` or `later`."""
    attempts = pl.col("passed").list.eval(_digits(pl.element())).list.first()
    return (
        history.with_columns(titles=pl.col("title").cast(titles).to_physical(), attempts=attempts)
        .group_by("student")
        .agg("titles", "attempts", pl.sum("later"), omitted=pl.min("step"))
    )


def _mastery(mastery: ClassMastery, concepts: pl.Enum) -> pl.DataFrame:
    """Per student: `steps`, and by `concepts` the `mastery` at each step and the `work`.

    An entry of `work` is whether they are weak, and how many they tried, solved and passed.
    """
    work = pl.concat_list(pl.col("weak", "tried", "solved", "passed").fill_null(0).cast(pl.Int64))
    return (
        mastery.levels.sort("step")
        .group_by("student", "concept")
        .agg("step", pl.col("mastery").round(DECIMALS - 1))
        .join(mastery.present.drop("step", "mastery"), on=["student", "concept"], how="left")
        .with_columns(concepts=pl.col("concept").cast(concepts).to_physical(), work=work)
        .sort("concepts")
        .group_by("student")
        .agg("concepts", "mastery", "work", steps=pl.first("step"))
    )


def _habits(report: Contents) -> pl.DataFrame:
    """Per student: the mistakes that they have made repeatedly, each with the problems' titles."""
    titles = dict(report.problems["problem", "title"].rows())
    named = pl.col("problems").list.eval(pl.element().replace(titles))
    return report.bugs.habits.group_by("student").agg(habits=pl.struct("heading", named))


def _submissions(report: Contents) -> pl.DataFrame:
    places = report.students.select("student", place=pl.int_range(pl.len()))
    return (
        report.submissions.join(places, on="student", how="left", maintain_order="left")
        .join(report.problems["problem", "title"], on="problem", how="left", maintain_order="left")
        .select(
            "submission",
            "title",
            "failed",
            _clipped(pl.col("code"), LONGEST_PROGRAM),
            pl.col("verdict").replace(VERDICT_WORDS),
            student="place",
        )
    )


def _digits(passed: pl.Expr) -> pl.Expr:
    """Outcomes as one string: 1 for a pass, 0 for a failure and a space for none."""
    return passed.cast(pl.Int8).cast(pl.String).fill_null(" ").str.join()


def _clipped(text: pl.Expr, length: int) -> pl.Expr:
    return pl.when(text.str.len_chars() > length).then(text.str.head(length) + "…").otherwise(text)
