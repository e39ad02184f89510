"""demo."""

from pathlib import Path
from typing import Annotated

import typer

from passcast.cli import options

app = typer.Typer()


@app.command()
def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")] = Path(
        "passcast-demo"
    ),
    students: Annotated[int, typer.Option(min=1, max=10_000, help="In each cohort.")] = 60,
    seed: options.Seed = 0,
) -> None:
    """Write a simulated course, and a report on its next lab."""
    from passcast.demo import write_demo

    page = write_demo(output, students, seed)
    print(f"The simulated course is in {page.with_name('course')}")
    print(f"Open its report: {page.resolve()}")
