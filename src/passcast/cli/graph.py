"""graph."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def graph(
    source: Annotated[
        Path | None,
        typer.Argument(help="A graph file or a course folder [default: the built-in graph]."),
    ] = None,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A .csv, .graphml or .cypher file; repeatable."),
    ] = None,
) -> None:
    """Check a knowledge graph, and export it."""
    from passcast import concepts, read_course

    if source is None:
        checked = concepts.built_in_graph()
    elif source.is_dir():
        checked = concepts.graph_of(read_course(source))
    else:
        checked = concepts.read_graph(source)
    for path in output or []:
        concepts.write_graph(checked, path)
    print(checked.summary())
