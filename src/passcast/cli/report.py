"""report."""

from pathlib import Path
from typing import Annotated

import typer

import passcast
from passcast.cli import options
from passcast.progress import log
from passcast.terms import Chance

app = typer.Typer()


@app.command()
def report(
    sources: Annotated[
        list[Path], typer.Argument(metavar="COURSE", help="A course folder, or exports to import.")
    ],
    output: options.PageFile = Path("report.html"),
    model: Annotated[Path | None, typer.Option(help="A fitted model [default: fit auto].")] = None,
    assignment: Annotated[str | None, typer.Option(help="[default: the next one]")] = None,
    problem: Annotated[list[str] | None, typer.Option(help="Or these; repeatable.")] = None,
    cohort: Annotated[str | None, typer.Option(help="The class [default: the last].")] = None,
    rank_by: Annotated[
        Chance, typer.Option(help="The chance of falling behind, passing first time or solving.")
    ] = "behind",
    share: Annotated[
        bool, typer.Option("--share", help="Leave out identities, code and hidden tests.")
    ] = False,
    title: Annotated[str | None, typer.Option(help="The course's name, for the page.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Write one HTML page: who may fall behind, and which tests and bugs to expect."""
    from passcast.importers import open_course
    from passcast.report import report
    from passcast.report.page import PAGE
    from passcast.suggestions import TestStore

    PAGE.check_replaceable(output)
    report(
        open_course(sources),
        passcast.load_model(model) if model else None,
        assignment=assignment,
        problems=problem,
        cohort=cohort,
        rank_by=rank_by,
        shareable=share,
        title=title,
        test_store=TestStore.of_course(sources[0]),
        seed=seed,
    ).save(output)
    log.info("Wrote %s", output)
