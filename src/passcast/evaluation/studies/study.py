"""The TOML file that describes a study."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from passcast.errors import UserError
from passcast.evaluation.code.scores import CODE_METRICS
from passcast.evaluation.metrics import METRICS, PROBLEM_METRICS
from passcast.evaluation.splits import Protocol
from passcast.terms import Horizon, Split, Target

Settings = dict[str, Any]
ALL_METRICS = (*METRICS, *PROBLEM_METRICS, *CODE_METRICS)
EQUAL_TERMS = ", equal terms"
"""What follows a method's title in its second row."""


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    label: str = ""
    """Its name in the table, where one course or method appears in several ways."""

    @property
    def title(self) -> str:
        return self.label or self.name


class StudyCourse(_Section):
    """`name` is the course's folder. The fields that `Protocol` has mean the same here."""

    target: Target = "first"
    split: Split = "student"
    horizon: Horizon = "step"
    folds: int = 5
    holdout: float | None = None
    first_folds: int | None = Field(None, ge=1)
    """Run only this many of the folds."""
    students: int | None = Field(None, ge=2)
    """Use only a seeded sample of this many students."""
    without_verdicts: list[str] = []
    """Leave out the submissions with these verdicts, as some papers do."""

    @property
    def protocol(self) -> Protocol:
        return Protocol(self.target, self.split, self.horizon, self.folds, self.holdout)


class StudyMethod(_Section):
    settings: Settings = {}
    candidates: list[Settings] | None = None
    """Tune among these and the study's own candidates. Without the key, it is not tuned."""
    courses: list[str] | None = None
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

    def candidates_of(self, method: StudyMethod) -> list[Settings]:
        """The whole settings among which to choose. An untuned method has just one."""
        tried = [] if method.candidates is None else self.candidates + method.candidates
        return [method.settings | candidate for candidate in tried or [{}]]

    def methods_on(self, course: StudyCourse) -> list[StudyMethod]:
        return [m for m in self.method if m.courses is None or course.title in m.courses]

    @model_validator(mode="after")
    def _check(self) -> Self:
        courses, methods = ([part.title for part in parts] for parts in (self.course, self.method))
        faults = [
            f"'{title}' appears twice, so give each a label"
            for titles in (courses, methods)
            for title, count in Counter(titles).items()
            if count > 1
        ]
        faults += [
            f"there is no metric '{name}'; choose from {', '.join(ALL_METRICS)}"
            for name in self.metrics
            if name not in ALL_METRICS
        ]
        for method in self.method:
            unknown = [title for title in method.courses or [] if title not in courses]
            faults += [f"'{method.title}' names the unknown course '{title}'" for title in unknown]
            if any("seed" in settings for settings in self.candidates_of(method)):
                faults.append(f"'{method.title}' sets a seed; use the study's 'seeds' instead")
        for course in self.course:
            if self.reference_title not in [method.title for method in self.methods_on(course)]:
                faults.append(
                    f"the reference '{self.reference_title}' is not run on {course.title}"
                )
        budgets = {
            m.title: len(self.candidates_of(m)) for m in self.method if m.candidates is not None
        }
        if len(set(budgets.values())) > 1:
            counts = ", ".join(f"{title} has {count}" for title, count in budgets.items())
            faults.append(f"every tuned method needs the same number of candidates, but {counts}")
        if faults:
            raise ValueError("; ".join(faults))
        return self


def read_study(path: Path | str) -> Study:
    try:
        return Study.model_validate(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        faults = [_describe(fault["loc"], fault["msg"]) for fault in error.errors()]
        raise UserError(f"{path}: {'; '.join(faults)}.") from None
    except ValueError as error:
        raise UserError(f"{path} is not TOML in UTF-8: {error}") from None


def _describe(place: tuple[int | str, ...], message: str) -> str:
    """Sections are counted from 1, as in 'method 2 setings: Extra inputs are not permitted'."""
    words = " ".join(str(part + 1) if isinstance(part, int) else part for part in place)
    return f"{words}: {message}" if words else message.removeprefix("Value error, ")
