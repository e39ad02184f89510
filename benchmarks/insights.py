"""Bug groups, hints and recommendations on held-out students.

python benchmarks/insights.py $DATA [bugs] [members] [hints] [recommendations]
    [--seed N] [--problems N] [--hints N]
"""

import argparse
import json
from pathlib import Path
from statistics import mean

import polars as pl

from passcast import fit, read_course
from passcast.course.past import without_steps
from passcast.evaluation import Protocol
from passcast.grading import grade_missing
from passcast.insights import HintBook, recommend
from passcast.insights.bugs import diff_of, grouped
from passcast.insights.diagnoses import diagnose, first_programs
from passcast.insights.past_work import tried
from passcast.repairs import UNNAMED
from passcast.report.bug_cards import CARDS_A_PROBLEM

OUTPUT = Path("benchmark-output/insights")
MEMBERS_DRAWN = {"codeworkout": 34, "cpack": 33, "refactory": 33}
HINTS_SHARE = {"codeworkout": 1, "cpack": 0.3}
"""Of the hints that are asked for. Programs in C take longer to repair."""
CHANCES = (0.3, 0.5, 0.7, 0.9)
NEXT = 30


def held_out(folder):
    """A course without a fifth of its students, and those students."""
    (fold,) = Protocol(holdout=0.2).make_folds(read_course(folder))
    return fold.train, fold.history


def diagnosed(folder, options):
    """A course, some of its problems drawn at random, and their bugs. Only those are repaired."""
    course = read_course(folder)
    count = min(options.problems, course.problems.height)
    problems = course.problems.sample(count, seed=options.seed)
    return course, problems, diagnose(course, problems["problem"].to_list())


def on_cards(course, diagnoses):
    """The rows of `diagnose` that a report's cards show."""
    cards = [(group.problem, group.key) for group in grouped(course, diagnoses, CARDS_A_PROBLEM)]
    shown = pl.DataFrame(cards, ["problem", "key"], orient="row")
    return diagnoses.join(shown, on=["problem", "key"], how="semi", maintain_order="left")


def bugs(data, options):
    """How many of the failing first programs have a bug with a name, and how many are on a card."""
    for name in MEMBERS_DRAWN:
        course, problems, found = diagnosed(data / name, options)
        attempts = course.attempts.filter(pl.col("problem").is_in(problems["problem"].implode()))
        failing = first_programs(attempts).filter(~pl.col("passed")).height
        named = found.filter(~pl.col("category").is_in(UNNAMED))
        yield {
            "course": name,
            "problems": problems.height,
            "failing_first_programs": failing,
            "named": named["row"].n_unique() / failing,
            "on_a_card": on_cards(course, found)["row"].n_unique() / failing,
        }


def members(data, options):
    """Members of cards, drawn at random, for a reader to check each heading against its program."""
    for name, count in MEMBERS_DRAWN.items():
        course, problems, found = diagnosed(data / name, options)
        drawn = on_cards(course, found).sample(count, seed=options.seed)
        drawn = drawn.join(problems["problem", "statement"], on="problem")
        for row in drawn.sort("problem", "row").iter_rows(named=True):
            repair = row["repaired"] and diff_of(row["code"], row["repaired"])
            fields = {key: row[key] for key in ("problem", "statement", "heading", "lines", "code")}
            yield {"course": name, **fields, "repair": repair}


def as_page(drawn):
    """The members as Markdown, each problem's after its statement."""
    parts, problem = [], None
    for number, member in enumerate(drawn, start=1):
        if (member["course"], member["problem"]) != problem:
            problem = member["course"], member["problem"]
            parts.append(f"# {' '.join(problem)}\n\n{member['statement']}")
        parts.append(f"## {number}. {member['heading']} (lines {member['lines']})")
        parts.append(f"```\n{member['code'].rstrip()}\n```\n\n```diff\n{member['repair'] or ''}```")
    return "\n\n".join(parts) + "\n"


def hints(data, options):
    """Held-out students' failing programs, with repairs from the other students' work alone."""
    for name, share in HINTS_SHARE.items():
        train, others = held_out(data / name)
        failing = others.attempts.filter(~pl.col("passed")).drop_nulls("code")
        drawn = failing.sample(round(share * options.hints), seed=options.seed)
        graded = grade_missing(others.where(pl.int_range(pl.len()).is_in(drawn["row"].implode())))
        asked = graded.attempts.filter(~pl.col("passed"))
        found = HintBook(train).hints(asked, graded.results, show_change=True)
        yield {
            "course": name,
            "asked": len(found),
            "with_a_test": mean(bool(hint.tests) for hint in found),
            "with_a_place": mean(bool(hint.lines) for hint in found),
            "with_a_kind": mean(bool(hint.mistakes) for hint in found),
            "with_a_change": mean(bool(hint.diff) for hint in found),
        }


def recommendations(data, _options):
    """Each held-out history is cut in half. A pick has an outcome only if it was tried later."""
    train, others = held_out(data / "codeforces")
    model = fit(train)
    middles = others.steps.group_by("student").agg(pl.col("step").max() // 2 + 1)
    past = without_steps(others, middles)
    later = tried(others).join(
        past.steps, on=["student", "problem"], how="anti", maintain_order="left"
    )
    coming = later.group_by("student", maintain_order=True).agg(pl.col("problem").head(NEXT))
    alone = {student: past.of_students([student]) for student in coming["student"]}
    for chance in CHANCES:
        offers = {
            "whole catalogue": recommend(model, past, chance=chance, count=100),
            f"next {NEXT} tried": pl.concat(
                recommend(model, alone[student], chance=chance, problems=problems)
                for student, problems in coming.iter_rows()
            ),
        }
        for offered, picks in offers.items():
            scored = picks.join(later, on=["student", "problem"])
            gaps = scored.group_by("student").agg(
                gap=(pl.col("passed") - pl.col("probability")).sum()
            )
            centred = gaps["gap"] - gaps["gap"].mean()
            yield {
                "offered": offered,
                "chance": chance,
                "picks_tried": scored.height,
                "forecast": scored["probability"].mean(),
                "passed": scored["passed"].mean(),
                "margin": 1.96 * (centred**2).sum() ** 0.5 / scored.height,  # clustered by student
            }


PARTS = {part.__name__: part for part in (bugs, members, hints, recommendations)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of course folders")
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seed", type=int, default=0, help="for all that is drawn at random")
    parser.add_argument("--problems", type=int, default=10, help="how many of each course")
    parser.add_argument("--hints", type=int, default=100, help="how many to ask for in a course")
    arguments = parser.parse_args()
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts:
        rows = list(PARTS[name](arguments.data, arguments))
        (OUTPUT / f"{name}.json").write_text(json.dumps(rows, indent=1), encoding="utf-8")
        if name == "members":
            (OUTPUT / "members.md").write_text(as_page(rows), encoding="utf-8")
            print(f"The members to read are in {OUTPUT / 'members.md'}.")
            continue
        with pl.Config(float_precision=3, tbl_cols=-1, tbl_width_chars=160):
            print(name, pl.DataFrame(rows), flush=True)


if __name__ == "__main__":
    main()
