"""likely-bugs."""

from pathlib import Path
from typing import Annotated

import typer

import passcast
from passcast.cli import options
from passcast.progress import log

app = typer.Typer()


@app.command()
def likely_bugs(
    course: options.CourseFolder,
    problem: Annotated[list[str] | None, typer.Option(help="Repeatable [default: all].")] = None,
    student: Annotated[
        list[str] | None, typer.Option(help="Repeatable [default: everyone].")
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="Bugs for each student and problem [default: all].")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="Gives the chance of failing [default: fit one].")
    ] = None,
    output: options.TableFile = None,
) -> None:
    """Forecast each student's bugs on the problems that they have not begun."""
    fitted = passcast.load_model(model) if model else None
    history = passcast.read_course(course)
    table = passcast.likely_bugs(history, problem, students=student, model=fitted, most=top)
    options.emit(table, output)
    log.info("'probability' assumes that the first submission fails; 'overall' does not.")
