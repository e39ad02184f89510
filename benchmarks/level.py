"""The class's pass rate: its error on new problems, its ranges, and classes that differ.

    python benchmarks/level.py $DATA [new-problems] [next-assignment] [ranges] [other-classes]

Where a problem has no solution, one passing program stands in for it.
"""

import argparse
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

import passcast
from passcast.evaluation import Protocol, held_out_forecasts
from passcast.level import class_level, with_turnout
from passcast.methods.queries import upcoming
from passcast.report.models import LIGHT_SETTINGS
from passcast.simulation import with_stand_in_solutions
from passcast.situation import problems_of, rewind

SEEDS = 5
DEALINGS = 3
"""Of the folds, since one split by problem scores only a fifth of the rows."""
WHOLE_PROBLEMS_ONLY = {"simulation_weight": 0}
"""Simulated attempts take time, and bear only on single tests."""
CLASS_COURSES = ("codeworkout", "cpack", "codeworkout-fall")
MISS = pl.col("pass_rate") - pl.col("observed")
HOLDS = pl.col("observed").is_between("low", "high")


def show(*cells):
    cells = [f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(cells)} |", flush=True)


def points(values):
    """The mean and its standard error, in points in 100."""
    return f"{100 * values.mean():.1f} ± {100 * values.std() / values.len() ** 0.5:.1f}"


@cache
def read(folder):
    course = passcast.read_course(folder)
    return with_stand_in_solutions(course, course.students["student"])


def fit(course):
    return passcast.fit(course, settings=LIGHT_SETTINGS | WHOLE_PROBLEMS_ONLY, grade=False)


def shuffled(course, seed):
    students = course.steps["student"].unique().sort()
    return students.sample(fraction=1, shuffle=True, seed=seed).to_list()


def new_problems(data):
    show("course", "forecast", "mean miss in a fold", "over all folds")
    for name in CLASS_COURSES[:2]:
        course = passcast.read_course(data / name)
        for label, method, split in (
            ("`auto`", "auto", "problem"),
            ("the other problems' mean", "item-mean", "problem"),
            ("`auto`, with the problem known", "auto", "student"),
        ):
            settings = WHOLE_PROBLEMS_ONLY if method == "auto" else {}
            rows = pl.concat(
                held_out_forecasts(course, method, Protocol(split=split, seed=seed), settings)
                .filter(pl.col("test").is_null())
                .with_columns(seed=seed)
                for seed in range(DEALINGS if split == "problem" else 1)
            )
            miss = (pl.mean("probability") - pl.mean("passed")).abs()
            by_fold = rows.group_by("seed", "fold", "problem").agg(miss=miss)
            misses = by_fold.group_by("problem").agg(pl.mean("miss"))
            pooled = rows.group_by("problem").agg(miss=miss)["miss"]
            show(name, label, points(misses["miss"]), points(pooled))


def forecast(model, course, past, students, problems):
    """Each problem's forecast as a teacher gets it, beside what happened. The last row is for all.

    `plain` is the unweighted mean of the students' own chances.
    """
    chances = model.forecast(past, upcoming(past, students, problems, per_test=False))
    level = class_level(model, past, students, with_turnout(chances, past, students))
    overall = pl.DataFrame([level.overall])
    firsts = course.steps.filter(
        pl.col("student").is_in(students), pl.col("problem").is_in(problems), ~pl.col("revisit")
    )
    return pl.concat(
        [
            level.problems.join(
                chances.group_by("problem").agg(plain=pl.mean("probability")), on="problem"
            ).join(firsts.group_by("problem").agg(observed=pl.mean("passed")), on="problem"),
            overall.with_columns(
                plain=chances["probability"].mean(), observed=firsts["passed"].mean()
            ),
        ],
        how="diagonal_relaxed",
    ).drop_nulls("observed")


def as_new(course, students, assignments):
    """The class alone, before each assignment, which nobody has tried."""
    course = course.of_students(students)
    for name in assignments:
        problems = problems_of(course, [name])
        past = rewind(course, students, problems)
        if past.steps.height:
            yield forecast(fit(past), course, past, students, problems).with_columns(
                assignment=pl.lit(name)
            )


def as_known(model, course, students):
    """The class before each assignment. Without a model, the whole course is fitted each time."""
    for place, name in enumerate(course.assignments):
        problems = problems_of(course, [name])
        past = rewind(course, students, problems)
        rows = forecast(model or fit(past), course, past, students, problems)
        yield rows.with_columns(place=place)


def next_assignment(data):
    show("course", "assignment", "forecast", "range", "observed", "mean miss on a problem")
    for name in CLASS_COURSES:
        course = read(data / name)
        for rows in as_new(course, shuffled(course, 0), course.assignments[1:]):
            rate, low, high, observed = rows[-1]["pass_rate", "low", "high", "observed"].row(0)
            miss = rows[:-1].select(MISS.abs().mean()).item()
            span = f"{100 * low:.0f} to {100 * high:.0f}"
            show(name, rows["assignment"][0], 100 * rate, span, 100 * observed, 100 * miss)


def show_ranges(name, case, tables):
    rows = pl.concat(tables, how="diagonal_relaxed")
    cells = []
    for part in (rows.drop_nulls("problem"), rows.filter(pl.col("problem").is_null())):
        held, width = part.select(HOLDS.mean(), (pl.col("high") - pl.col("low")).mean()).row(0)
        cells += [f"{held:.0%} of {part.height}", f"{100 * width:.0f}"] if part.height else ["", ""]
    show(name, case, *cells)


def ranges(data):
    show("course", "case", "problems held", "width", "assignments held", "width")
    for name in CLASS_COURSES:
        course = read(data / name)
        later, everyone = course.assignments[1:], shuffled(course, 0)
        show_ranges(name, "new, whole class", as_new(course, everyone, later))
        small = [everyone[start : start + 15] for start in range(0, 90, 15)]
        show_ranges(name, "new, 15 students", (t for s in small for t in as_new(course, s, later)))
        show_ranges(name, "new, 2 earlier problems", after_two_problems(course, everyone))
        for fitted, size in ((80, 80), (80, 10), (15, 30)):
            case = f"known from {fitted} students, class of {size}"
            show_ranges(name, case, known_from(course, fitted, size))
    for case, tables in on_a_judge(passcast.read_course(data / "codeforces")).items():
        show_ranges("codeforces", case, tables)


def after_two_problems(course, students):
    """Each assignment, where the course holds only two problems of the one before it."""
    for before, name in pairwise(course.assignments):
        earlier = problems_of(course, [before])
        for start in range(0, min(len(earlier) - 1, 6), 2):
            kept = pl.col("problem").is_in(earlier[start : start + 2] + problems_of(course, [name]))
            part = course.where(kept)
            tables = {"problems": part.problems.filter(kept), "tests": part.tests.filter(kept)}
            yield from as_new(replace(part, **tables), students, [name])


def known_from(course, fitted, size):
    for seed in range(SEEDS):
        students = shuffled(course, seed)
        model, others = fit(course.of_students(students[:fitted])), students[-size:]
        yield from as_known(model, course.of_students(others), others)


def on_a_judge(course, users=300, problems=60, fewest_takers=10):
    """Users choose their problems, so a problem's class is those of the sample who tried it."""
    students = shuffled(course, 0)
    sample = course.of_students(students[-users:])
    firsts = sample.outcomes("first").filter(pl.len().over("problem") >= fewest_takers)
    chosen = firsts["problem"].unique().sort().sample(2 * problems, seed=0).to_list()
    cases = {"new": chosen[:problems], f"known from {users} users": chosen[problems:]}
    model = fit(course.of_students(students[:users]).where(~pl.col("problem").is_in(cases["new"])))
    chances = model.forecast(sample, firsts.filter(pl.col("problem").is_in(chosen)))

    def level_of(problem):
        rows = chances.filter(problem=problem).with_columns(turnout=1.0)
        level = class_level(model, sample, rows["student"].to_list(), rows)
        return level.problems.with_columns(observed=rows["passed"].mean())

    return {case: map(level_of, ids) for case, ids in cases.items()}


def other_classes(data):
    """Mean misses on a problem: `plain`, and with turnout and the class's shift."""
    show("class", "fit", "assignments", "plain", "shifted", "plain bias", "bias", "ranges held")
    for name, pairs in class_pairs(data):
        tables = {"last year's": [], "both years'": []}
        for earlier, course, students in pairs:
            tables["last year's"] += as_known(fit(earlier), course.of_students(students), students)
            if course.students.height > len(students):
                tables["both years'"] += as_known(None, course, students)
        for label, found in tables.items():
            if not found:
                continue
            rows = pl.concat(found).drop_nulls("problem")
            plain = pl.col("plain") - pl.col("observed")
            place = pl.col("place").clip(upper_bound=2)
            for (number,), part in rows.group_by(place, maintain_order=True):
                misses = plain.abs(), MISS.abs(), plain, MISS
                figures = [100 * part.select(miss.mean()).item() for miss in misses]
                held = f"{part.select(HOLDS.mean()).item():.0%} of {part.height}"
                show(name, label, ("first", "second", "later")[number], *figures, held)


def class_pairs(data):
    """Each case's name, and its pairs of classes: last year's course, this one and its class."""
    courses = {name: read(data / name) for name in CLASS_COURSES}
    for kind in ("weaker", "stronger", "alike"):
        pairs = (simulated_pair(c, kind, seed) for c in courses.values() for seed in range(3))
        yield f"{kind} (simulated)", pairs

    cpack = courses["cpack"]
    blocks = np.array_split(cpack.steps["student"].unique().sort().to_numpy(), 4)
    pairs = pairwise(block.tolist() for block in blocks)
    yield (
        "`cpack`, each quarter of the ids after the one before",
        ((cpack.of_students(old), cpack.of_students(old + new), new) for old, new in pairs),
    )

    spring, fall = (passcast.read_course(data / name) for name in CLASS_COURSES[::2])
    common = pl.col("problem").is_in(spring.problems["problem"].implode())
    fall = replace(fall.where(common), problems=spring.problems)
    for name, earlier, later in (("fall after spring", spring, fall), ("reverse", fall, spring)):
        yield f"`codeworkout`, {name}", [(earlier, later, later.students["student"].to_list())]


def simulated_pair(course, kind, seed):
    """Half of the students are last year's class, and the weaker or stronger of the rest are this.

    They are sorted by a third of the problems, which are then taken out, so that no scored outcome
    has chosen them.
    """
    sorts = pl.col("problem").is_in(course.problems["problem"][seed::3].implode())
    students = shuffled(course, seed)
    old, new = students[::2], students[1::2]
    if kind != "alike":
        lead = pl.col("passed") - pl.col("passed").mean().over("problem")
        firsts = course.steps.filter(sorts, ~pl.col("revisit")).with_columns(lead=lead)
        leads = dict(firsts.group_by("student").agg(pl.sum("lead")).rows())
        new.sort(key=lambda student: leads.get(student, 0), reverse=kind == "stronger")
    new = new[: len(new) // 2]
    tables = {"problems": course.problems.filter(~sorts), "tests": course.tests.filter(~sorts)}
    course = replace(course.where(~sorts), **tables)
    return course.of_students(old), course.of_students(old + new), new


if __name__ == "__main__":
    parts = {
        "new-problems": new_problems,
        "next-assignment": next_assignment,
        "ranges": ranges,
        "other-classes": other_classes,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    given = parser.parse_args()
    for part in given.parts:
        parts[part](given.data)
