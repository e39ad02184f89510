"""evaluate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    target: options.TargetOption = "first",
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
    """A block of figures for each method, and within it one for each group."""
    blocks = []
    for row in scores.iter_rows(named=True):
        blocks.append(_block(row["method"], row))
        blocks += [_block(f"{row['method']}, group {g['group']}", g) for g in row.get("groups", [])]
    return "\n\n".join([*blocks, "In brackets: 95% intervals, from resampling students."])


def _block(title: str, row: dict[str, Any]) -> str:
    lines = [f"{title}: {row['rows']:,} rows of {row['students']:,} students"]
    for name, value in row.items():
        if name.endswith(("_low", "_high")):
            continue
        if isinstance(value, float):
            low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
            interval = "" if low is None else f"  [{low:.3f}, {high:.3f}]"
            lines.append(f"  {name:<26}{value:8.3f}{interval}")
        elif value is None and "auc" in name:
            lines.append(f"  {name:<26}undefined on these rows")
    return "\n".join(lines)
