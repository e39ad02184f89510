"""The chance that a failing first submission has a bug: for the class, and then for one student.

Every chance here is given that the submission fails. A program can have several bugs, or none
with a name, so the chances need not sum to 1.
"""

from collections.abc import Iterable

import polars as pl

from passcast.course import Course
from passcast.insights.bug_forecast.failures import BUG, Failures
from passcast.simulation import simulated_attempts

GENERAL = ["mistake", "format", "compile", "stub"]
"""The categories in which a key means the same on every problem."""

PRIOR_FAILURES = 10.0
"""What is expected of a problem counts as much as so many of its own failing programs."""
SIMULATED_SHARE = 0.25
"""How much the simulated attempts say of which mistakes to expect, against other problems."""
UNSIMULATED_WEIGHT = 0.3
"""The weight of a mistake of other problems that no simulated attempt at this one makes."""
NAMED_SHARE = 0.5
"""The named bugs for each failing program, until the class has shown its own number."""

PRIOR_BUGS = 0.5
PRIOR_CATEGORY_BUGS = 3.0
"""A student starts as if this many had been expected of them and made: of one bug, and of all the
bugs of its category. The less it is, the sooner their own mistakes count."""

SIMULATED = pl.Schema({**dict.fromkeys(["problem", *BUG], pl.String()), "weight": pl.Float64()})


def simulated_bugs(course: Course, failures: Failures, problems: Iterable[str]) -> pl.DataFrame:
    """`SIMULATED`: the named bugs of failing simulated attempts, for the problems that are new."""
    found = [pl.DataFrame(schema=SIMULATED)]
    for problem in problems:
        if failures.are_few(problem):
            caught = simulated_attempts(course, problem).filter(
                pl.col("failed").list.len() > 0, pl.col("category").is_in(GENERAL)
            )
            bugs = caught.group_by(BUG, maintain_order=True).agg(pl.sum("weight"))
            found.append(bugs.with_columns(problem=pl.lit(problem)).select(*SIMULATED))
    return pl.concat(found)


def class_chances(
    failures: Failures, problems: Iterable[str], simulated: pl.DataFrame | None = None
) -> pl.DataFrame:
    """problem, the columns of `BUG`, and `chance`, for each bug that is possible on each problem.

        chance = (count + PRIOR_FAILURES * expected) / (failing + PRIOR_FAILURES)

    Of the problem's `failing` programs, `count` have the bug. `expected` is the chance before
    anyone has tried the problem; see `_expected`.
    """
    simulated = pl.DataFrame(schema=SIMULATED) if simulated is None else simulated
    asked = pl.DataFrame({"problem": list(dict.fromkeys(problems))}, {"problem": pl.String})
    failing = failures.programs.group_by("problem").agg(failing=pl.len())
    counts = failures.bugs.group_by("problem", "key").agg(count=pl.len())
    names = pl.concat([failures.bugs[BUG], simulated[BUG]]).unique("key", keep="first")
    general = names.filter(pl.col("category").is_in(GENERAL)).select("key")
    possible = pl.concat(
        [
            asked.join(general, how="cross"),
            counts.join(asked, on="problem").select("problem", "key"),
        ]
    )
    weights = _weights_of_others(failures, asked["problem"], failing)
    elsewhere = (
        weights.join(counts.join(general, on="key"), left_on="other", right_on="problem")
        .group_by("problem", "key")
        .agg(elsewhere=(pl.col("likeness") * pl.col("count")).sum())
    )
    table = (
        possible.unique()
        .join(names, on="key")
        .join(failing, on="problem", how="left")
        .join(counts, on=["problem", "key"], how="left")
        .join(elsewhere, on=["problem", "key"], how="left")
        .join(simulated["problem", "key", "weight"], on=["problem", "key"], how="left")
        .with_columns(
            pl.col("failing", "count", "elsewhere", "weight").cast(pl.Float64).fill_null(0)
        )
        .sort("problem", "key")
    )
    expected = _expected(table, failures.programs.height)
    chance = (pl.col("count") + PRIOR_FAILURES * expected) / (pl.col("failing") + PRIOR_FAILURES)
    return table.select("problem", *BUG, chance=chance).filter(pl.col("chance") > 0)


def _weights_of_others(
    failures: Failures, problems: pl.Series, failing: pl.DataFrame
) -> pl.DataFrame:
    """`Likeness.weights`, scaled so that the other problems' failures have a mean weight of 1."""
    weights = failures.likeness.weights(problems, failing["problem"])
    likeness, count = pl.col("likeness"), pl.col("failing")
    mean = ((likeness * count).sum() / count.sum()).over("problem")
    return weights.join(failing, left_on="other", right_on="problem").with_columns(likeness / mean)


def _expected(table: pl.DataFrame, all_failing: int) -> pl.Series:
    """Each bug's chance from the class's other problems, and from this one's simulated attempts.

    The other problems say how often to expect each category; attempts are not simulated with
    compile errors, for one. The attempts help to share out the category `mistake`, as those depend
    on what the solution is made of. In a course with few failures, they decide everything.
    """
    rate = pl.col("rate")
    failing_elsewhere = all_failing - pl.col("failing")
    imagined = PRIOR_FAILURES * NAMED_SHARE * _shares(pl.col("weight"))
    is_mistake = pl.col("category") == "mistake"
    table = table.with_columns(
        rate=(pl.col("elsewhere") + imagined) / (failing_elsewhere + PRIOR_FAILURES),
        simulated=_shares(pl.col("weight") * is_mistake),
    )
    simulated = pl.col("simulated")
    fitting = _shares(
        rate * is_mistake * pl.when(simulated > 0).then(1).otherwise(UNSIMULATED_WEIGHT)
    )
    blend = SIMULATED_SHARE * simulated + (1 - SIMULATED_SHARE) * fitting
    mistakes = (rate * is_mistake).sum().over("problem")
    is_shared_out = is_mistake & (simulated.sum().over("problem") > 0)
    expected = pl.when(is_shared_out).then(mistakes * blend).otherwise(rate)
    return table.select(expected.clip(0, 1)).to_series()


def _shares(weight: pl.Expr) -> pl.Expr:
    return (weight / weight.sum().over("problem")).fill_nan(0)


def personal_chances(chances: pl.DataFrame, own: Failures, queries: pl.DataFrame) -> pl.DataFrame:
    """Each query (student, problem and seen) with each of its problem's `chances`.

    Adds `personal`, the student's own chance, and `made`, their earlier programs with the bug.
    Only their failures with `step < seen` count, and `chances` must cover those problems too.
    The class's odds are multiplied by how prone the student has been to the bug:

        prone = (made + PRIOR_BUGS * prone to its category) / (expected + PRIOR_BUGS)

    `expected` is the sum of the class's chances of the bug, on the problems that they failed.
    """
    moment = ["student", "seen"]
    moments = queries.select(moment).unique()
    earlier = moments.join(own.programs, on="student").filter(pl.col("step") < pl.col("seen"))
    expected = earlier.join(chances, on="problem").with_columns(expected="chance")
    made = earlier.join(own.bugs, on=["student", "problem"]).with_columns(made=pl.lit(1))
    record = pl.concat([expected, made], how="diagonal").filter(pl.col("category").is_in(GENERAL))
    by_bug = record.group_by(*moment, "key").agg(pl.sum("made", "expected"))
    ratio = (pl.sum("made") + PRIOR_CATEGORY_BUGS) / (pl.sum("expected") + PRIOR_CATEGORY_BUGS)
    by_category = record.group_by(*moment, "category").agg(to_category=ratio)
    prone = (pl.col("made") + PRIOR_BUGS * pl.col("to_category")) / (
        pl.col("expected") + PRIOR_BUGS
    )
    chance = pl.col("chance")
    return (
        queries.join(chances, on="problem", maintain_order="left_right")
        .join(by_bug, on=[*moment, "key"], how="left", maintain_order="left")
        .join(by_category, on=[*moment, "category"], how="left", maintain_order="left")
        .with_columns(pl.col("made", "expected").fill_null(0), pl.col("to_category").fill_null(1))
        .with_columns(personal=prone * chance / (1 - chance + prone * chance))
        .drop("expected", "to_category")
    )


def likeliest(bugs: pl.DataFrame, chance: str, most: int, per: list[str]) -> pl.DataFrame:
    """So many rows of each group, the highest `chance` first. Keys break a tie."""
    ordered = bugs.sort(*per, -pl.col(chance).cast(pl.Float64).round(9), "key")
    return ordered.filter(pl.int_range(pl.len()).over(per) < most)
