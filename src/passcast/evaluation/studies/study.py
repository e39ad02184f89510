"""The TOML file that describes a study."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from passcast.errors import UserError
from passcast.evaluation.code.scores import CODE_METRICS
from passcast.evaluation.metrics import METRICS, PROBLEM_METRICS
from passcast.evaluation.splits import Protocol
from passcast.terms import Horizon, Split, Target, Verdict

Settings = dict[str, Any]
ALL_METRICS = (*METRICS, *PROBLEM_METRICS, *CODE_METRICS)
EQUAL_TERMS = ", equal terms"
"""What follows a method's title in its second row."""
PLAIN_MESSAGES = {
    "extra_forbidden": "there is no such key",
    "missing": "this key is needed",
    "model_type": 'write it as a table, such as { name = "..." }',
}
"""In place of pydantic's, by its type of error."""


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    label: str = ""
    """Its name in the table, where one course or method appears in several ways."""

    @property
    def title(self) -> str:
        """On one line, as a table's cell must be."""
        return " ".join((self.label or self.name).split())


class StudyCourse(_Section):
    """`name` is the course's folder. The fields that `Protocol` has mean the same here."""

    target: Target = "first"
    split: Split = "student"
    horizon: Horizon = "step"
    folds: int = Field(5, ge=2)
    holdout: float | None = Field(None, gt=0, lt=1)
    first_folds: int | None = Field(None, ge=1)
    """Run only this many of the folds."""
    students: int | None = Field(None, ge=2)
    """Use only a seeded sample of this many students."""
    without_verdicts: list[Verdict] = []
    """Leave out the submissions with these verdicts, as some papers do."""

    @property
    def protocol(self) -> Protocol:
        return Protocol(self.target, self.split, self.horizon, self.folds, self.holdout)


class StudyMethod(_Section):
    settings: Settings = {}
    candidates: list[Settings] | None = None
    """Tune among these and the study's own candidates. Without the key, it is not tuned."""
    courses: list[str] | None = Field(None, min_length=1)
    """The titles of the courses to run it on; by default all."""
    equal_terms: bool | None = None
    """In place of the study's."""


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    course: list[StudyCourse] = Field(min_length=1)
    method: list[StudyMethod] = Field(min_length=1)
    metrics: list[str] = Field(["auc", "within_item_auc", "log_loss"], min_length=1)
    reference: str | None = None
    """The title of the method from which differences are taken; by default the first."""
    seeds: int = Field(1, ge=1)
    candidates: list[Settings] = []
    equal_terms: bool = False
    """Whether each method also gets a row with the inputs and outputs that `auto` has."""

    @property
    def reference_title(self) -> str:
        return self.reference or self.method[0].title

    @property
    def tuned(self) -> list[StudyMethod]:
        return [method for method in self.method if method.candidates is not None]

    def candidates_of(self, method: StudyMethod) -> list[Settings]:
        """The whole settings among which to choose. An untuned method has just one."""
        tried = [] if method.candidates is None else self.candidates + method.candidates
        return [method.settings | candidate for candidate in tried or [{}]]

    def methods_on(self, course: StudyCourse) -> list[StudyMethod]:
        return [m for m in self.method if m.courses is None or course.title in m.courses]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if faults := [*self._title_faults(), *self._metric_faults(), *self._tuning_faults()]:
            raise ValueError("; ".join(faults))
        return self

    def _title_faults(self) -> Iterator[str]:
        courses = [course.title for course in self.course]
        methods = [method.title for method in self.method]
        for titles in (courses, methods):
            for title, count in Counter(titles).items():
                if count > 1:
                    yield f"'{title}' appears twice, so give each a label"
        for method in self.method:
            if method.title.endswith(EQUAL_TERMS):
                yield f"the label '{method.title}' is kept for the row that 'equal_terms' adds"
            for title in method.courses or []:
                if title not in courses:
                    yield f"'{method.title}' names the unknown course '{title}'"
        for course in self.course:
            if self.reference_title not in [method.title for method in self.methods_on(course)]:
                yield f"the reference '{self.reference_title}' is not run on {course.title}"

    def _metric_faults(self) -> Iterator[str]:
        has_code = any(s.get("code") for method in self.method for s in self.candidates_of(method))
        for name in self.metrics:
            if name not in ALL_METRICS:
                yield f"there is no metric '{name}'; choose from {', '.join(ALL_METRICS)}"
            elif name in CODE_METRICS and not has_code:
                yield f"the metric '{name}' needs a method with the setting 'code = true'"

    def _tuning_faults(self) -> Iterator[str]:
        for method in self.method:
            if any("seed" in settings for settings in self.candidates_of(method)):
                yield f"'{method.title}' sets a seed; use the study's 'seeds' instead"
        if self.candidates and not self.tuned:
            yield "no method tries the study's candidates; give each that should 'candidates = []'"
        budgets = {method.title: len(self.candidates_of(method)) for method in self.tuned}
        if len(set(budgets.values())) > 1:
            counts = ", ".join(f"{title} has {count}" for title, count in budgets.items())
            yield f"every tuned method needs the same number of candidates, but {counts}"
        elif 1 in budgets.values():
            yield "tuning needs two or more candidates; a single choice belongs in 'settings'"


def read_study(path: Path | str) -> Study:
    try:
        return Study.model_validate(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        faults = [
            _describe(fault["loc"], PLAIN_MESSAGES.get(fault["type"], fault["msg"]))
            for fault in error.errors()
        ]
        raise UserError(f"{path}: {'; '.join(faults)}.") from None
    except ValueError as error:
        raise UserError(f"{path} is not TOML in UTF-8: {error}") from None


def _describe(place: tuple[int | str, ...], message: str) -> str:
    """Sections are counted from 1, as in 'method 2 setings: there is no such key'."""
    words = " ".join(str(part + 1) if isinstance(part, int) else part for part in place)
    return f"{words}: {message}" if words else message.removeprefix("Value error, ")
