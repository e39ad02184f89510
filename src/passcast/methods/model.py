"""A fitted method, with the tables that users ask of it and its folder on disk."""

import shutil
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, ValidationError, model_validator
from safetensors import SafetensorError

from passcast import grading
from passcast.concepts import learn_concepts, with_learned_concepts
from passcast.course import Course
from passcast.errors import UserError
from passcast.methods.fitted_students import FittedStudents
from passcast.methods.interface import PROGRAMS, Method
from passcast.methods.queries import upcoming
from passcast.methods.registry import make_method, method_class
from passcast.progress import log
from passcast.storage import atomic_folder, check_replaceable, read_settled
from passcast.terms import Horizon, Target

FORMAT_VERSION = 2
CARD, STATE = "model.json", "state"


class _Version(BaseModel):
    """What the card of every format has, and which tells it from another program's file."""

    format_version: int
    holds_student_code: bool


class _Card(_Version):
    method: str
    target: Target
    settings: dict[str, Any]
    students: FittedStudents
    problems: list[str] | None = None
    concepts: dict[str, str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, card: Any) -> Any:
        if isinstance(card, dict) and isinstance(plain := card.get("student_digests"), list):
            return card | {"students": FittedStudents.of_plain_digests(map(str, plain))}
        return card


@dataclass(frozen=True)
class Model:
    name: str
    method: Method[Any]
    students: FittedStudents
    problems: list[str] | None
    """Those that had been tried in the fit. A model of format 1 does not say."""
    concepts: dict[str, str] | None
    """Those that the fit read off its own students' programs, by problem. They take the place of
    a course's derived concepts, which saw everyone's. A model of format 1 has none."""

    def __repr__(self) -> str:
        return f"Model(method={self.name!r}, target={self.target!r}, holds_code={self.holds_code})"

    @property
    def target(self) -> Target:
        return self.method.target

    @property
    def holds_code(self) -> bool:
        """Whether the model was fitted with `code=True`, and so forecasts programs."""
        return bool(self.method.config.code)

    @property
    def reveals_code(self) -> bool:
        """Whether students' programs could be recovered from the saved model."""
        return self.holds_code or self.method.memorises_code

    def for_target(self, target: Target) -> "Model | None":
        """The same fit, forecasting this target; None if that would take another fit."""
        if target != self.target and not self.method.fits_both_targets:
            return None
        method = copy(self.method)
        method.target = target
        return replace(self, method=method)

    def with_patience(self, seconds: float) -> "Model":
        """The same fit, whose forecasts wait at most so long for simulated attempts."""
        method = copy(self.method)
        method.patience = seconds
        return replace(self, method=method)

    def students_in_fit(self, course: Course) -> int:
        """How many of the course's students the model was, or may have been, fitted on."""
        return self.students.count_among(course.steps["student"].unique())

    def problems_in_fit(self, problems: Iterable[str]) -> int:
        """How many of these problems had, or may have had, outcomes in the fit."""
        asked = set(problems)
        return len(asked if self.problems is None else asked.intersection(self.problems))

    def forecast(self, course: Course, queries: pl.DataFrame, code: bool = False) -> pl.DataFrame:
        """The queries (see `Method`) with a `probability` column, and `PROGRAMS` if asked."""
        if code and not self.holds_code:
            raise UserError("This model does not forecast code; fit it with --code.")
        if self.concepts is not None:
            course = with_learned_concepts(course, self.concepts)
        asked = queries["student", "problem", "test", "seen"]
        chances = self.method.forecast(course, asked) if asked.height else np.empty(0)
        if not np.isfinite(chances).all():
            raise UserError(f"The fit of '{self.name}' is not finite; try other settings.")
        if np.less(chances, 0).any() or np.greater(chances, 1).any():
            raise UserError(f"The method '{self.name}' forecast a number that is not from 0 to 1.")
        table = queries.with_columns(probability=pl.Series(chances, dtype=pl.Float64))
        if not code:
            return table
        whole = asked["test"].is_null()
        if not whole.any():
            return table.with_columns(pl.DataFrame(schema=PROGRAMS).clear(table.height))
        programs = self.method.forecast_programs(course, asked.filter(whole))
        place = whole.cum_sum().set(~whole, None) - 1
        return table.with_columns(programs.select(pl.all().gather(place)))

    def predict(
        self,
        course: Course,
        students: Iterable[str] | None = None,
        problems: Iterable[str] | None = None,
        code: bool = False,
        *,
        grade: bool = True,
    ) -> pl.DataFrame:
        """Forecast from each student's whole history: named problems, or else all untried ones.

        With `grade`, programs that have no outcome are run first.
        """
        course = grading.with_outcomes(course) if grade else course
        queries = upcoming(course, students, problems, per_test=self.target == "first")
        return self.forecast(course, queries, code).drop("seen")

    def replay(self, course: Course, horizon: Horizon = "step", code: bool = False) -> pl.DataFrame:
        """Forecast each past step from what came before it."""
        course = grading.with_outcomes(course)
        if not self.students.are_recognisable:
            log.warning(
                "This model was fitted by another user or on another machine, so passcast cannot "
                "tell whether these students were in the fit. If they were, their forecasts "
                "flatter the model."
            )
        elif overlap := self.students_in_fit(course):
            log.warning(
                "%d of these students were in the fit, so their forecasts flatter the model. "
                "Use evaluate to measure it.",
                overlap,
            )
        table = self.forecast(course, course.outcomes(self.target, horizon), code)
        last = ["step", "passed", *(["failing_code"] if code else [])]
        return table.select(pl.exclude("seen", *last), *last)

    def save(self, folder: Path | str) -> None:
        folder = Path(folder)
        check_model_folder(folder)
        card = _Card(
            format_version=FORMAT_VERSION,
            method=self.name,
            target=self.target,
            settings=self.method.config.model_dump(mode="json"),
            holds_student_code=self.reveals_code,
            students=self.students,
            problems=self.problems,
            concepts=self.concepts,
        )
        with atomic_folder(folder, owns=(CARD, STATE)) as draft:
            (draft / STATE).mkdir()
            self.method.save(draft / STATE)
            (draft / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")
            for weights in draft.rglob("*.safetensors"):  # that library makes its files private
                shutil.copymode(draft / CARD, weights)


def fit(
    course: Course,
    method: str = "auto",
    target: Target = "first",
    *,
    code: bool = False,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    grade: bool = True,
) -> Model:
    """Fit a method. With `grade`, first run the submissions that have tests but no results."""
    fitted = make_method(method, target, {"seed": seed, "code": code, **(settings or {})})
    if grade:
        course = grading.grade_missing(course)
    if course.steps.is_empty():
        raise UserError("The course has no submission with a verdict, a score or results.")
    concepts = learn_concepts(course)
    fitted.fit(with_learned_concepts(course, concepts))
    students = FittedStudents.of(course.steps["student"].unique())
    problems = course.steps["problem"].unique().sort().to_list()
    model = Model(method, fitted, students, problems, concepts)
    student, problem = course.steps.select("student", "problem").row(0)
    unsolved = course.problems.with_columns(solution=pl.lit(None, pl.String))  # so nothing is run
    sample = replace(course.of_students([student]), problems=unsolved)
    model.predict(sample, problems=[problem], grade=False)  # raises unless finite
    return model


def check_model_folder(folder: Path) -> None:
    """Refuse a folder in which saving a model would replace anything but a model."""
    check_replaceable(folder / CARD, "a passcast model's", _is_card)
    if (folder / STATE).exists() and not (folder / CARD).exists():
        raise UserError(f"{folder} is not a model, and its '{STATE}' would be overwritten.")


def load_model(folder: Path | str) -> Model:
    return read_settled(Path(folder), lambda: _load(Path(folder)))


def _load(folder: Path) -> Model:
    if not (folder / CARD).is_file():
        raise UserError(f"{folder} is not a model: it has no {CARD}. Make one with passcast fit.")
    text = (folder / CARD).read_bytes()
    try:
        if (version := _Version.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise UserError(f"{folder} has model format {version}; upgrade passcast.")
        card = _Card.model_validate_json(text)
    except ValidationError as error:
        raise UserError(f"{folder / CARD} is damaged: {error.errors()[0]['msg']}.") from None
    settings = method_class(card.method).config_class.BEFORE_ADDED | card.settings
    method = make_method(card.method, card.target, settings)
    try:
        method.load(folder / STATE)
    except UserError:
        raise
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise UserError(f"{folder / STATE} is damaged: {error}") from error
    return Model(card.method, method, card.students, card.problems, card.concepts)


def _is_card(path: Path) -> bool:
    try:
        _Version.model_validate_json(path.read_bytes())
    except ValidationError:
        return False
    return True
