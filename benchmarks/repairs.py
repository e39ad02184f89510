"""How many programs are repaired, how small and how general the repairs are, and what they cost.

python benchmarks/repairs.py $DATA [refactory] [first] [withheld] [lines] [alone] [quick]
                                   [--course NAME]... [--sample N] [--problem P]...

`refactory` needs `pip install edist`. Start with an empty PASSCAST_CACHE to measure time.
"""

import argparse
import ast
import difflib
import os
import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from passcast import read_course
from passcast.grading import run_programs
from passcast.repairs import QUICK_BUDGET, repair
from passcast.syntax import strip_comments

SEED = 0


def chosen(course, options, which):
    """The ids of the failing submissions to repair: all of them, or a random sample."""
    rows = course.attempts
    if which == "first":
        rows = rows.filter(pl.struct("student", "problem").is_first_distinct())
    rows = rows.filter(~pl.col("passed"), pl.col("code").is_not_null())
    if options.problem:
        rows = rows.filter(pl.col("problem").is_in(options.problem))
    if options.sample and options.sample < rows.height:
        rows = rows.sample(options.sample, seed=SEED)
    return rows["submission"].to_list()


def repaired(course, options, which="first", **settings):
    """The repairs, beside the `original` programs."""
    table = repair(course, submissions=chosen(course, options, which), **settings)
    originals = course.submissions.select("submission", original="code")
    return table.join(originals, on="submission", maintain_order="left")


def summary(table):
    """The share repaired, among the programs that do fail when they are run again."""
    failing = table.filter(pl.col("size").ne_missing(0))
    found = failing["code"].count()
    whole = failing["bugs"].list.eval(pl.element().struct["rewrites"]).list.any().sum()
    return (
        f"{found} of {failing.height} repaired ({found / failing.height:.1%}), "
        f"median {failing['size'].median():.0f} tokens, {whole / failing.height:.0%} of them "
        f"rewrites or stubs; {table.height - failing.height} more pass as they are"
    )


def cpu_seconds():
    """Of this process and of all below it, the sandbox's waiting workers included."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            stats[path.parent.name] = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
    family = [str(os.getpid())]
    for member in family:
        family += [pid for pid, fields in stats.items() if fields[1] == member]
    ticks = sum(int(field) for member in family for field in stats[member][11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def syntax_tree(code, with_names):
    """Labels and children, in preorder. `pass` is left out, as Refactory pads with it."""
    labels, children = [], []

    def add(node):
        fields = ("id", "arg", "name", "attr") if with_names else ("attr",)
        details = [getattr(node, field) for field in fields if hasattr(node, field)]
        if isinstance(node, ast.Constant):
            details.append(node.value)
        labels.append(repr([type(node).__name__, *details]))
        children.append(own := [])
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.Pass | ast.expr_context):
                own.append(len(labels))
                add(child)

    add(ast.parse(strip_comments(code, "python")))
    return labels, children


def relative_patch_size(before, after, with_names):
    """The tree edit distance, over the size of the wrong program's tree."""
    from edist.ted import standard_ted

    try:
        old, new = syntax_tree(before, with_names), syntax_tree(after, with_names)
    except SyntaxError:
        return None
    return standard_ted(*old, *new) / len(old[0])


def refactory(data, options):
    course = read_course(data / "refactory")
    cpu, started = cpu_seconds(), time.monotonic()
    table = repaired(course, options, "all", others_only=True)
    cpu, elapsed = cpu_seconds() - cpu, time.monotonic() - started
    print(f"refactory: {summary(table)}")
    print(f"  {cpu / table.height:.3f} s of CPU a program; {elapsed:.0f} s in all")
    published = pl.read_parquet(data / "refactory" / "published_repairs.parquet")
    both = table.filter(pl.col("size") > 0).join(published, on="submission")
    for with_names in (True, False):
        sizes = both.select(
            "problem",
            published="relative_patch_size",
            **{
                name: pl.Series(
                    [relative_patch_size(*pair, with_names) for pair in both[columns].rows()]
                )
                for name, columns in [
                    ("ours", ["original", "code"]),
                    ("theirs", ["before", "after"]),
                ]
            },
        ).drop_nulls()
        means = pl.len(), pl.exclude("problem").mean().round(3)
        print(f"  relative patch size, {'counting' if with_names else 'ignoring'} changed names:")
        for row in sizes.group_by("problem").agg(*means).sort("problem").to_dicts():
            print("   ", row)
        print("    all:", sizes.select(*means).row(0, named=True))


def first(data, options):
    for name in options.course:
        course, cpu = read_course(data / name), cpu_seconds()
        table = repaired(course, options, others_only=True, budget=options.budget)
        print(f"{name}, first submissions, from others' work: {summary(table)}")
        print(f"  {(cpu_seconds() - cpu) / table.height:.3f} s of CPU a program")


def alone(data, options):
    """With the solution alone. Where there is none, the first passing program stands in."""
    for name in options.course:
        course = read_course(data / name)
        passing = course.attempts.filter("passed").group_by("problem").agg(pl.col("code").first())
        problems = course.problems.join(passing, on="problem", how="left", maintain_order="left")
        problems = problems.with_columns(solution=pl.coalesce("solution", "code")).drop("code")
        ids = chosen(course, options, "first")
        bare = replace(course.where(pl.col("submission").is_in(ids)), problems=problems)
        print(f"{name}, from one solution: {summary(repaired(bare, options))}")


def withheld(data, options):
    """A third of each problem's tests is taken out of the course, and out of its record."""
    for name in options.course:
        course = read_course(data / name)
        shuffled = pl.int_range(pl.len()).shuffle(SEED).over("problem")
        tests = course.tests.filter(shuffled >= (pl.len().over("problem") / 3).round())
        results = (
            course.results.join(
                course.submissions.select("submission", "problem"),
                on="submission",
                maintain_order="left",
            )
            .join(tests, on=["problem", "test"], how="semi", maintain_order="left")
            .drop("problem")
        )
        cut = replace(course, tests=tests, results=results)
        table = repaired(cut, options, others_only=True, budget=options.budget)
        made = table.filter(pl.col("size") > 0)
        passes = (
            run_programs(course, made).group_by("program").agg((pl.col("verdict") == "pass").all())
        )
        print(f"{name}, a third of the tests withheld: {summary(table)}")
        general = passes["verdict"].sum()
        print(f"  {general} of {made.height} pass those too ({general / made.height:.1%})")


def changed_lines(before, after):
    """The numbers of the lines that change, or that new ones go before. Spaces do not count."""
    old, new = (["".join(line.split()) for line in code.split("\n")] for code in (before, after))
    changed = set()
    for tag, first, last, *_ in difflib.SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        if tag != "equal":
            changed |= set(range(first + 1, max(last, first + 1) + 1))
    return changed


def lines(data, options):
    """The first bug's line, against the student's own next passing program."""
    course = read_course(data / "codeworkout")
    fixes = (
        course.attempts.filter("passed")
        .group_by("student", "problem")
        .agg(fix=pl.col("code").first())
    )
    table = repaired(course, options, others_only=True, budget=options.budget).drop_nulls("line")
    rows = []
    for row in table.join(fixes, on=["student", "problem"]).iter_rows(named=True):
        changed = changed_lines(row["original"], row["fix"])
        text = row["original"].split("\n")
        code = [
            n
            for n, line in enumerate(text, start=1)
            if strip_comments(line, "java").strip("{} \t\r")
        ]
        is_whole = any(bug["rewrites"] for bug in row["bugs"])
        chance = sum(n in changed for n in code[1:]) / max(1, len(code) - 1)
        rows.append(
            {"rewrite or stub": is_whole, "pointed": row["line"] in changed, "random": chance}
        )
    found = pl.DataFrame(rows)
    means = pl.len(), pl.col("pointed", "random").mean().round(3)
    print(
        "codeworkout, lines that the student went on to change:",
        found.select(*means).row(0, named=True),
    )
    for row in found.group_by("rewrite or stub").agg(*means).sort("rewrite or stub").to_dicts():
        print("   ", row)


def quick(data, options):
    """What a first report asks for."""
    for name in options.course:
        course = read_course(data / name)
        cpu, started = cpu_seconds(), time.monotonic()
        table = repaired(course, options, budget=QUICK_BUDGET)
        print(f"{name}, first submissions, the report's budget: {summary(table)}")
        print(f"  {cpu_seconds() - cpu:.0f} s of CPU; {time.monotonic() - started:.0f} s in all")


PARTS = {part.__name__: part for part in (refactory, first, withheld, lines, alone, quick)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--course", action="append")
    parser.add_argument("--problem", action="append")
    parser.add_argument("--sample", type=int, help="repair only so many programs of a course")
    parser.add_argument("--budget", type=int)
    arguments = parser.parse_args()
    arguments.course = arguments.course or ["codeworkout", "cpack"]
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.data, arguments)
