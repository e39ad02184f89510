"""suggest-tests."""

from pathlib import Path
from typing import Annotated

import typer

import passcast
from passcast.cli import options
from passcast.progress import log

app = typer.Typer()


@app.command("suggest-tests")
def suggest_tests(
    course: options.CourseFolder,
    problem: Annotated[
        list[str] | None, typer.Option(help="Only this problem; repeatable.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="The most tests for one problem.")] = 5,
    programs: Annotated[
        int | None, typer.Option(min=1, help="The most accepted programs to run for one problem.")
    ] = None,
    paste: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Also write the tests here, ready to paste."),
    ] = None,
    seed: options.Seed = 0,
    output: options.TableFile = None,
) -> None:
    """Find small new tests that catch accepted programs which are wrong."""
    from passcast.suggestions import TestStore, write_for_pasting

    history = passcast.read_course(course)
    found = passcast.suggest_tests(
        history, problem or None, count=count, programs=programs, seed=seed
    )
    options.emit(found, output)
    if paste:
        write_for_pasting(found, history, paste, TestStore.of_course(course))
        log.info("Wrote the tests to %s, ready to paste.", paste)
    if not found.is_empty():
        log.info("Before you add a test, check that the problem's statement allows its input.")
