"""check-draft."""

from pathlib import Path
from typing import Annotated

import typer

import passcast
from passcast.cli import options
from passcast.progress import log

app = typer.Typer()


@app.command("check-draft")
def check_draft(
    course: options.CourseFolder,
    draft: Annotated[
        str,
        typer.Argument(metavar="DRAFT", help="A problem's folder, or an untried problem's id."),
    ],
    output: options.PageFile = Path("draft.html"),
    problem: Annotated[str | None, typer.Option(help="Where the folder holds several.")] = None,
    cohort: Annotated[str | None, typer.Option(help="The class [default: the last].")] = None,
    model: Annotated[Path | None, typer.Option(help="A fitted model [default: fit auto].")] = None,
    paste: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write the new tests here.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Check a new problem: its pass rate, its likely mistakes and the tests that it lacks."""
    from passcast.drafts.page import PAGE
    from passcast.suggestions.pasting import TestStore, write_texts

    PAGE.check_replaceable(output)
    check = passcast.check_draft(
        passcast.read_course(course),
        draft,
        passcast.load_model(model) if model else None,
        problem=problem,
        cohort=cohort,
        test_store=TestStore.of_course(course),
        seed=seed,
    )
    check.save(output)
    print(*check.summary(), sep="\n")
    log.info("Wrote %s", output)
    if paste and check.pasting:
        write_texts(check.pasting.texts, paste)
        log.info("Wrote the new tests to %s.", paste)
