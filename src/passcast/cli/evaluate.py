"""evaluate."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import passcast
from passcast.cli import options
from passcast.terms import Horizon, Split

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()


@app.command()
def evaluate(
    course: options.CourseFolder,
    method: Annotated[list[str] | None, typer.Option(help="Repeatable [default: auto].")] = None,
    target: Annotated[
        Literal["first", "solved", "behind"],
        typer.Option(help="Passing first time, solving before moving on, or falling behind."),
    ] = "first",
    split: Annotated[Split, typer.Option(help="What is hidden from the fit.")] = "student",
    horizon: Annotated[Horizon, typer.Option(help="How much history a forecast sees.")] = "step",
    folds: int = 5,
    holdout: Annotated[float | None, typer.Option(help="One split of this share.")] = None,
    code: Annotated[bool, typer.Option("--code", help="Score forecast programs too.")] = False,
    seed: options.Seed = 0,
    config: options.SettingsFile = None,
    pairs: options.SettingPairs = None,
    cache: Annotated[Path | None, typer.Option(help="Keep finished folds in this folder.")] = None,
    cluster: options.Cluster = None,
    json: Annotated[bool, typer.Option("--json", help="Print a list of objects.")] = False,
) -> None:
    """Compare methods on held-out data, beside the item mean."""
    scores = passcast.evaluate(
        passcast.read_course(course),
        method or ["auto"],
        target,
        split,
        horizon,
        folds,
        holdout,
        code=code,
        seed=seed,
        settings=options.read_settings(config, pairs),
        cache=cache,
        cluster=cluster,
    )
    print(scores.write_json() if json else _as_text(scores))


def _as_text(scores: "pl.DataFrame") -> str:
    """One table, with a column for each method. Each group of students adds its own rows."""
    methods = scores.to_dicts()
    table = [["", *(method["method"] for method in methods)], *_figures(methods)]
    for groups in zip(*(method.get("groups") or [] for method in methods), strict=True):
        table += [[f"Group {groups[0]['group']}"], *_figures(groups, indent="  ")]
    widths = [max(map(len, column)) for column in zip_longest(*table, fillvalue="")]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    notes = ["In brackets: 95% intervals, from resampling students."]
    if repeating := [method["method"] for method in methods if method.get("repeats_for_tests")]:
        notes.append(
            f"These give each test the probability of its whole problem: {', '.join(repeating)}. "
            "That counts against them, except in the rows that start with 'problem_'."
        )
    if "stand_in_solutions" in scores:
        notes.append(
            "Where a problem has no solution, one passing program of a training student stood in. "
            "A new problem needs a solution to be forecast this well."
        )
    return "\n".join([*lines, "", *notes])


def _figures(columns: Sequence[dict[str, Any]], indent: str = "") -> list[list[str]]:
    not_figures = ("method", "group", "groups", "repeats_for_tests")
    names = [
        name
        for name in columns[0]
        if name not in not_figures and not name.endswith(("_low", "_high"))
    ]
    return [[indent + name, *(_cell(column, name) for column in columns)] for name in names]


def _cell(scores: dict[str, Any], name: str) -> str:
    value, low, high = scores[name], scores.get(f"{name}_low"), scores.get(f"{name}_high")
    if value is None:
        return "undefined" if "auc" in name else ""
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    return f"{value:.3f}" if low is None else f"{value:.3f} [{low:.3f}, {high:.3f}]"
