"""repair."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import passcast
from passcast.cli import options
from passcast.progress import log

app = typer.Typer()


@app.command()
def repair(
    course: options.CourseFolder,
    problem: Annotated[
        list[str] | None, typer.Option(help="Only this problem; repeatable.")
    ] = None,
    which: Annotated[
        Literal["all", "first", "latest"],
        typer.Option(help="Every failing submission, or each student's first or latest."),
    ] = "all",
    others_only: Annotated[
        bool, typer.Option("--others-only", help="Use nothing of the student's own other work.")
    ] = False,
    budget: Annotated[
        int | None, typer.Option(min=1, help="How many candidates to try for one program.")
    ] = None,
    mistakes: Annotated[
        Path | None, typer.Option(help="Your own mistakes, if not the course's mistakes.toml.")
    ] = None,
    output: options.TableFile = None,
    cluster: options.Cluster = None,
) -> None:
    """Find the smallest change that makes each failing submission pass, and name its bugs."""
    repairs = passcast.repair(
        passcast.read_course(course),
        problem or None,
        which=which,
        others_only=others_only,
        budget=budget,
        mistakes=mistakes,
        cluster=cluster,
    )
    options.emit(repairs.drop("bugs"), output)
    unchanged = (repairs["size"] == 0).sum()
    log.info(
        "Repaired %d of %d failing submissions.",
        repairs["code"].count() - unchanged,
        repairs.height - unchanged,
    )
    if unchanged:
        log.info("Another %d are on record as failing, but pass the tests as they are.", unchanged)
