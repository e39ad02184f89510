"""`auto` on new problems and in small classes, with paired intervals.

    python benchmarks/accuracy.py $DATA [new-problems] [small-classes]

The comparison with every other method is the study `all-methods`; see tables.py.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import polars as pl

import passcast
from passcast.evaluation import Protocol, held_out_forecasts, paired_difference, score

SIMPLE = ["item-mean", "irt"]
SEEDS = 5
DESIGN_ROWS = {"codeworkout": (0, 1), "cpack": (0,)}
"""The simulation was designed on the problems whose row, divided by 3, leaves these remainders."""


def show(*cells):
    cells = [f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(cells)} |", flush=True)


def lead(ours, others, metric):
    """The best of the others by this metric, its figure, and our paired difference from it."""
    figures = {name: score(table, 0)[metric] for name, table in others.items()}
    best = (min if metric == "log_loss" else max)(figures, key=figures.get)
    difference = "{:+.4f} [{:+.4f}, {:+.4f}]".format(*paired_difference(ours, others[best], metric))
    return f"`{best}` {figures[best]:.4f}, {difference}"


def pooled(course, method, protocol, settings=None):
    """Several dealings of the folds, since one problem split scores a fifth of the rows."""
    protocols = [replace(protocol, seed=seed) for seed in range(SEEDS)]
    tables = [held_out_forecasts(course, method, each, settings) for each in protocols]
    return pl.concat(t.with_columns(pl.col("fold") + 100 * s) for s, t in enumerate(tables))


def new_problems(data):
    """On a problem that it has not seen, `irt` forecasts from ability alone."""
    orders, halves = [], []
    show("course", "AUC", "calibration", "within item", "by student", "kept", "log loss", "irt")
    for name in ("codeworkout", "cpack"):
        course = passcast.read_course(data / name)
        ours, irt = (
            pooled(course, method, Protocol(split="problem")) for method in ("auto", "irt")
        )
        key = ["student", "step", "fold"]
        by_student = pooled(course, "auto", Protocol()).join(ours, on=key, how="semi")
        scores, known = score(ours, 0), score(by_student, 0)["within_item_auc"]
        show(
            name,
            *(scores[metric] for metric in ("auc", "calibration_error", "within_item_auc")),
            known,
            f"{(scores['within_item_auc'] - 0.5) / (known - 0.5):.0%}",
            scores["log_loss"],
            lead(ours, {"irt": irt}, "log_loss"),
        )
        without = pooled(course, "auto", Protocol(split="problem"), {"simulation_weight": 0})
        orders += order_of_tests(name, course, ours, without)
        halves.append(f"{name} {with_error(between_halves(course))}")
    print("\nRank correlation of tests' pass rates (standard error)")
    print("Between two halves of the class:", ", ".join(halves))
    show("course", "problems", "without", "five joined", "one", "its range", "gain", "log loss")
    for row in orders:
        show(*row)


def order_of_tests(name, course, ours, without):
    """Rows for all problems, those that the simulation was designed on, and the others.

    Each dealing has its own stand-ins. Joining the dealings averages over them, which a teacher
    with one solution cannot do, so each dealing's forecasts are also scored alone.
    """
    real = ours.drop_nulls("test").group_by("problem", "test").agg(pl.mean("passed"))

    def ranks(forecasts, label):
        rates = forecasts.group_by("problem", "test").agg(pl.mean("probability"))
        rho = pl.corr("probability", "passed", method="spearman").alias(label)
        return rates.join(real, on=["problem", "test"]).group_by("problem").agg(rho).drop_nans()

    def by_dealing(forecasts, label):
        parts = forecasts.group_by(pl.col("fold") // 100)
        return pl.concat(ranks(part, label).with_columns(seed=seed) for (seed,), part in parts)

    one = by_dealing(ours, "one").join(by_dealing(without, "none"), on=["problem", "seed"])
    table = ranks(ours, "joined").join(ranks(without, "without"), on="problem")
    table = table.join(one.group_by("problem").mean(), on="problem")
    problems = course.problems["problem"].to_list()
    designed_on = [p for row, p in enumerate(problems) if row % 3 in DESIGN_ROWS[name]]
    is_design = pl.col("problem").is_in(designed_on)
    rows = []
    for label, is_chosen in {"all": True, "design": is_design, "others": ~is_design}.items():
        chosen = table.filter(is_chosen)
        means = one.filter(is_chosen).group_by("seed").agg(pl.mean("one"))["one"]
        loss = paired_difference(ours.filter(is_chosen), without.filter(is_chosen), "log_loss")
        rows.append(
            [
                name,
                f"{chosen.height}, {label}",
                *(with_error(chosen[column]) for column in ("without", "joined", "one")),
                f"{means.min():.2f} to {means.max():.2f}",
                with_error(chosen["one"] - chosen["none"]),
                "{:+.4f} [{:+.4f}, {:+.4f}]".format(*loss),
            ]
        )
    return rows


def between_halves(course):
    """For each problem, how well one half of the class orders its tests for the other half."""
    results = course.outcomes("first").drop_nulls("test")
    students, found = results["student"].unique().sort(), []
    for seed in range(SEEDS):
        is_in = pl.col("student").is_in(students.sample(fraction=0.5, seed=seed).implode())
        one, other = (pl.col("passed").filter(half).mean() for half in (is_in, ~is_in))
        rates = results.group_by("problem", "test").agg(one=one, other=other)
        found.append(rates.group_by("problem").agg(rho=pl.corr("one", "other", method="spearman")))
    return pl.concat(found).drop_nans().group_by("problem").mean()["rho"]


def with_error(values):
    return f"{values.mean():.2f} ({values.std() / values.len() ** 0.5:.2f})"


def small_classes(data):
    show("course", "students", "log loss", "best other")
    for name in ("codeworkout", "cpack", "codeforces"):
        folds = Protocol().make_folds(passcast.read_course(data / name))
        for size in (15, 30, 60):
            tables = {
                method: pl.concat(fit_to_few(fold, method, size, i) for i, fold in enumerate(folds))
                for method in ("auto", *SIMPLE)
            }
            ours = tables.pop("auto")
            show(name, size, score(ours, 0)["log_loss"], lead(ours, tables, "log_loss"))


def fit_to_few(fold, method, size, seed):
    few = fold.train.steps["student"].unique().sort().sample(size, seed=seed)
    model = passcast.fit(fold.train.of_students(few), method, grade=False)
    return model.forecast(fold.history, fold.rows)


if __name__ == "__main__":
    parts = {"new-problems": new_problems, "small-classes": small_classes}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    given = parser.parse_args()
    for part in given.parts:
        parts[part](given.data)
