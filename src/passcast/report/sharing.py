"""A report without identities, code or hidden tests.

It is built afresh from what may be shown, so a field that is added to `Contents` cannot slip in.
A person's past work would give them away to whoever knows it, so only their forecast remains.
"""

from dataclasses import replace

import polars as pl

from passcast.course.schema import IS_VISIBLE, TEST_VALUES
from passcast.report.bug_cards import BugCard, Bugs
from passcast.report.contents import Contents
from passcast.report.mastery import ClassMastery
from passcast.report.new_tests import NewTests
from passcast.report.notes import Note
from passcast.report.page import Report
from passcast.report.simulated_mistakes import LIKELIEST, SimulatedMistake
from passcast.terms import counted

NO_TEXT = pl.lit(None, pl.String)
SHARED_OF_STUDENTS = ["rank", "behind", "share", "named", "first", "solved", "left"]


def for_sharing(full: Contents) -> Report:
    aliases = {s: f"Student {place}" for place, s in enumerate(full.students["student"], start=1)}
    alias = pl.col("student").replace_strict(aliases, return_dtype=pl.String)
    students = full.students.select(alias, alias.alias("name"), *SHARED_OF_STUDENTS)
    items = full.items.filter(IS_VISIBLE)
    forecasts = full.forecasts.join(items, on=["problem", "test"], how="semi", nulls_equal=True)
    forecasts = forecasts.select(alias, "problem", "test", "probability", "solving")
    mastery = full.mastery
    return Report(
        heading=full.heading,
        shareable=True,
        notes=_notes(full.notes),
        students=_with_empty_columns(students, full.students),
        list_summary=full.list_summary,
        advice=full.advice,
        backtests=full.backtests,
        problems=full.problems,
        items=items,
        level=full.level,
        forecasts=_with_empty_columns(forecasts, full.forecasts).sort("student", "problem", "test"),
        bugs=_bugs(full.bugs),
        simulated_mistakes={
            problem: _names_only(own) for problem, own in full.simulated_mistakes.items()
        },
        new_tests=NewTests(),
        submissions=full.submissions.clear(),
        audit=_audit(full.audit),
        unaudited=full.unaudited,
        mastery=ClassMastery(
            mastery.concepts, mastery.prerequisites, mastery.levels.clear(), mastery.present.clear()
        ),
        history=full.history.clear(),
    )


def _with_empty_columns(kept: pl.DataFrame, like: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([like.clear(), kept], how="diagonal")


def _notes(notes: list[Note]) -> list[Note]:
    public = [note for note in notes if not note.is_private]
    if withheld := len(notes) - len(public):
        return [*public, Note(f"The full report has {counted(withheld, 'note')} on the data.")]
    return public


def _bugs(full: Bugs) -> Bugs:
    nobody = pl.lit([], pl.List(pl.String))
    recurring = full.recurring.select(
        "key", "heading", "problems", "size", "language", students=nobody, repeaters=nobody
    )
    return Bugs(
        cards=[_card(card) for card in full.cards],
        recurring=_with_empty_columns(recurring, full.recurring),
        habits=full.habits.clear(),
        passed_over=full.passed_over,
    )


def _card(card: BugCard) -> BugCard:
    """A program's output and its words are its author's too, and a heading may quote them."""
    tests = card.tests.filter(IS_VISIBLE).with_columns(actual=NO_TEXT, message=NO_TEXT)
    bug = replace(
        card.bug,
        key=card.bug.kind,
        heading=card.bug.kind,
        students=[],
        rows=[],
        code=None,
        data_files=None,
        submission=None,
        failed=[test for test in card.bug.failed if test in tests["test"]],
        lines=[],
        diff=None,
    )
    return BugCard(bug, card.size, tests, [], [], card.expected)


def _names_only(mistakes: list[SimulatedMistake]) -> list[SimulatedMistake]:
    """A simulated attempt is nearly the solution, and what the tests miss is private too.

    One that passes every test may be a right program, which nobody can tell from its name.
    """
    wrong = [it for it in mistakes if it.outcome != "unsure"]
    return [
        SimulatedMistake(it.kind, it.kind, it.kind, None, it.failed.clear(), None, None, None)
        for it in wrong[:LIKELIEST]
    ]


def _audit(audit: pl.DataFrame) -> pl.DataFrame:
    """A hidden test keeps its findings, under a number and without its values."""
    number = (~IS_VISIBLE).cum_sum().over("problem")
    audit = audit.with_columns(
        alias=pl.when(IS_VISIBLE).then("test").otherwise(pl.format("hidden test {}", number))
    )
    twins = audit.select("problem", same_as="test", twin="alias")
    values = pl.when(IS_VISIBLE).then(pl.col(*TEST_VALUES, "given", "wanted"))
    label = pl.when(IS_VISIBLE).then("label").otherwise("alias")
    return (
        audit.join(twins, on=["problem", "same_as"], how="left", maintain_order="left")
        .with_columns(values, test="alias", same_as="twin", label=label)
        .drop("alias", "twin")
    )
