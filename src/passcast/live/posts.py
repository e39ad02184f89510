"""What a judge can post, and how a request is refused. Fields are the course's columns."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from passcast.course.schema import LONGEST_CODE
from passcast.errors import UserError
from passcast.terms import Verdict

MOST_TESTS = 2_000
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


def _tidy(label: str) -> str:
    """As the reader of a course spells it, so that a snapshot names the same things."""
    return unicodedata.normalize("NFC", label).replace("\xa0", " ")


def _fitting(text: str) -> str:
    if len(text.encode()) > LONGEST_CODE:
        raise ValueError(f"it is longer than {LONGEST_CODE:,} bytes")
    return text


Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_tidy),
]
Language = Annotated[Id, AfterValidator(str.lower)]
Text = Annotated[str, AfterValidator(_fitting)]


class Refusal(UserError):  # noqa: N818
    """A mistake in one field of a request."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field, self.cause = field, cause


class Unknown(Refusal):
    """The field names something that does not exist."""


class Conflict(Refusal):
    """The request contradicts what is already there."""


class Post(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @classmethod
    def checked(cls, fields: "Self | Mapping[str, Any]") -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            raise Refusal(".".join(map(str, fault["loc"])) or cls.__name__, fault["msg"]) from None

    @field_validator("results", "tests", check_fields=False)
    @classmethod
    def _name_each_test_once(cls, rows: list[Any]) -> list[Any]:
        for test, count in Counter(row.test for row in rows).items():
            if count > 1:
                raise ValueError(f"the test '{test}' is listed {count} times")
        return rows


class Asker(Post):
    student: Id


class Result(Post):
    test: Id
    verdict: Verdict
    actual: Text | None = None
    message: Text | None = None


class Submission(Post):
    """A judged submission. It needs results, a verdict or a score."""

    submission: Id = Field(description="The judge's own id, by which a repeat is recognised.")
    student: Id
    problem: Id
    time: AwareDatetime | None = Field(None, description="By default, when the post arrives.")
    code: Text | None = None
    language: Language | None = None
    score: float | None = Field(None, ge=0, le=1)
    results: list[Result] = Field([], max_length=MOST_TESTS)
    verdict: Verdict | None = Field(None, validate_default=True)

    @field_validator("time")
    @classmethod
    def _be_plausible(cls, time: datetime | None) -> datetime | None:
        if time and not EARLIEST <= time < LATEST:
            raise ValueError(f"the year must be from {EARLIEST.year} to {LATEST.year - 1}")
        return time

    @field_validator("verdict")
    @classmethod
    def _have_an_outcome(cls, verdict: Verdict | None, info: ValidationInfo) -> Verdict | None:
        if not verdict and info.data.get("results") == [] and info.data.get("score", 0) is None:
            raise ValueError("it is needed where there are neither results nor a score")
        return verdict


class ProblemTest(Post):
    test: Id
    input: Text | None = None
    expected: Text | None = None
    hidden: bool | None = None


class Problem(Post):
    """A new problem, or changes to a known one. What is left out stays as it was."""

    problem: Id
    assignment: Id | None = None
    title: Text | None = None
    statement: Text | None = None
    concepts: Text | None = Field(None, description="With `;` between them.")
    difficulty: float | None = Field(None, ge=-1e9, le=1e9)
    language: Language | None = None
    entry: Id | None = None
    solution: Text | None = None
    compile_flags: Text | None = None
    time_limit: float | None = Field(None, gt=0)
    tests: list[ProblemTest] = Field([], max_length=MOST_TESTS)
