"""benchmark and check-method."""

from pathlib import Path
from typing import Annotated

import typer

import passcast
from passcast.cli import options

app = typer.Typer()


@app.command()
def benchmark(
    study: Annotated[Path, typer.Argument(help="A TOML file that lists courses and methods.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the tables.")],
    data: Annotated[
        Path | None, typer.Option(help="The folder that holds the courses [default: the study's].")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Keep finished fits here [default: passcast's cache].")
    ] = None,
    cluster: options.Cluster = None,
) -> None:
    """Make a paper's tables, as Markdown, LaTeX and CSV.

    If it is stopped, the same command goes on from the fits that it has finished.
    """
    from passcast.evaluation.studies import read_study, run_study
    from passcast.evaluation.studies.outputs import check_results_folder

    check_results_folder(output)
    results = run_study(read_study(study), data or study.parent, cache=cache, cluster=cluster)
    results.save(output)
    print(results.markdown(), end="")


@app.command()
def check_method(
    method: Annotated[str, typer.Argument(help="The name of an installed method.")],
    course: Annotated[
        Path | None, typer.Argument(help="A course folder [default: the simulated class].")
    ] = None,
    target: options.TargetOption = "first",
    config: options.SettingsFile = None,
    pairs: options.SettingPairs = None,
) -> None:
    """Check that a method cannot see the future."""
    from passcast.evaluation import check_method

    data = passcast.read_course(course) if course else passcast.demo_course()
    checks = check_method(method, data, target, options.read_settings(config, pairs))
    for check, fault in checks.iter_rows():
        print(f"FAILED  {check}: {fault}" if fault else f"ok      {check}")
    print(f"This checked the target '{target}', with these settings only.")
    raise typer.Exit(1 if checks["fault"].count() else 0)
