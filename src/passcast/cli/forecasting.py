"""fit, predict and replay."""

import os
from pathlib import Path
from typing import Annotated

import typer

import passcast
from passcast.cli import options
from passcast.progress import log
from passcast.terms import Horizon

app = typer.Typer()

Code = Annotated[bool, typer.Option("--code", help="Forecast each student's program too.")]


@app.command()
def fit(
    course: options.CourseFolder,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")],
    method: Annotated[str, typer.Option(help="auto, irt, gppkt, tiktoc, dkt, ...")] = "auto",
    target: options.TargetOption = "first",
    code: Code = False,
    seed: options.Seed = 0,
    config: options.SettingsFile = None,
    pairs: options.SettingPairs = None,
) -> None:
    """Fit a model to a course."""
    from passcast.methods.model import check_model_folder

    check_model_folder(output)
    settings = options.read_settings(config, pairs)
    history = passcast.read_course(course)
    log.info("Fitting %s to %s submissions", method, f"{history.submissions.height:,}")
    model = passcast.fit(history, method, target, code=code, seed=seed, settings=settings)
    if os.environ.get("RANK", "0") == "0":  # on several GPUs, every process ends with this model
        model.save(output)
        log.info("Wrote %s%s", output, ". It holds students' programs." * model.reveals_code)


@app.command()
def predict(
    model: options.ModelFolder,
    course: options.CourseFolder,
    student: Annotated[list[str] | None, typer.Option(help="[default: everyone]")] = None,
    problem: Annotated[list[str] | None, typer.Option(help="[default: all untried]")] = None,
    code: Code = False,
    output: options.TableFile = None,
) -> None:
    """Forecast the problems that students have not tried."""
    from passcast.course.ids import known

    fitted, history = passcast.load_model(model), passcast.read_course(course)
    students = known(history, "student", student) if student else None
    table = fitted.predict(history, students, problem, code)
    options.emit(table, output)
    if code:
        log.info("These programs are guesses.")
    if code and table["failing_code"].count():
        log.info(
            "On a new problem, 'code' may be your solution, and 'failing_code' is a simulated "
            "attempt."
        )


@app.command()
def replay(
    model: options.ModelFolder,
    course: options.CourseFolder,
    horizon: Annotated[Horizon, typer.Option(help="How much history a forecast sees.")] = "step",
    code: Code = False,
    output: options.TableFile = None,
) -> None:
    """Forecast each past step from what came before it."""
    fitted = passcast.load_model(model)
    options.emit(fitted.replay(passcast.read_course(course), horizon, code), output)
