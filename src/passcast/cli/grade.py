"""grade."""

from pathlib import Path
from typing import Annotated

import typer

import passcast
from passcast.cli import options
from passcast.progress import log

app = typer.Typer()


@app.command()
def grade(
    course: options.CourseFolder,
    output: Annotated[Path, typer.Option("--output", "-o", help="The course folder to write.")],
    cluster: options.Cluster = None,
) -> None:
    """Run the submissions against the tests, and write a copy of the course with the results."""
    from passcast import grading
    from passcast.course import write_table

    graded = grading.grade(passcast.read_course(course), cluster=cluster)
    passcast.write_course(graded.course, output)
    write_table(graded.disagreements, output / "disagreements.csv")
    print(graded.summary)
    log.info("Wrote %s. Every disagreement is in its disagreements.csv.", output)
