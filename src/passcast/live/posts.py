"""What a judge can post, and how a request is refused.

Fields are the course's columns, and are read as its cells are: `AC` is a pass, and `easy` is 1.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, Self

import polars as pl
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from passcast import terms
from passcast.course.columns import Conventions, typed
from passcast.course.faults import Faults
from passcast.course.files import unpack_files
from passcast.course.schema import COLUMNS, LONGEST_CODE
from passcast.course.tables import numbered
from passcast.course.test_names import same_tests
from passcast.errors import UserError
from passcast.grading.comparison import read_comparison
from passcast.importers.authority import CRASH_NAMES, reconcile

MOST_TESTS = 2_000
LONGEST_ID = 200
_MARKS = {
    name: COLUMNS["submissions"][name] for name in ("submission", "problem", "verdict", "score")
}
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


def _as_in(table: str, column: str) -> BeforeValidator:
    """Read a word as that column's cell. What cannot be read, the field's own type refuses."""

    @lru_cache(maxsize=1000)
    def read(word: str) -> Any:
        cell = numbered(pl.DataFrame({column: [word]}))
        value = typed(table, cell, Faults(table), Conventions())[column].item()
        return word if value is None else value

    def validate(given: Any) -> Any:
        given = str(given) if isinstance(given, bool) and column == "verdict" else given
        return read(given) if isinstance(given, str) and len(given) <= LONGEST_ID else given

    return BeforeValidator(validate)


def _tidy(label: str) -> str:
    """As the reader of a course spells it, so that a snapshot names the same things."""
    return unicodedata.normalize("NFC", label).replace("\xa0", " ")


def _fitting(text: str) -> str:
    if len(text.encode()) > LONGEST_CODE:
        raise ValueError(f"it is longer than {LONGEST_CODE:,} bytes")
    return text


def _joined(names: Any) -> Any:
    is_list = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return ";".join(names) if is_list else names


def _packed(files: str) -> str:
    unpack_files(files, "it")
    return files


def _known_rule(comparison: str) -> str:
    if not comparison.lower().startswith("checker"):
        read_comparison(comparison, "the problem")
    return comparison


Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_ID),
    AfterValidator(_tidy),
]
Language = Annotated[Id, AfterValidator(str.lower)]
Text = Annotated[str, AfterValidator(_fitting)]
Files = Annotated[Text, AfterValidator(_packed)]
SpelledVerdict = Annotated[terms.Verdict, _as_in("results", "verdict")]
Flag = Annotated[bool, _as_in("tests", "hidden")]
Score = Annotated[float, Field(ge=0, le=1), _as_in("submissions", "score")]
Seconds = Annotated[float, Field(gt=0), _as_in("problems", "time_limit")]
Difficulty = Annotated[float, Field(ge=-1e9, le=1e9), _as_in("problems", "difficulty")]
Concepts = Annotated[Text, BeforeValidator(_joined)]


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
    problems: list[Id] = []


class Result(Post):
    test: Id
    verdict: SpelledVerdict
    actual: Text | None = None
    message: Text | None = None


class Submission(Post):
    """A judged submission. It needs results, a verdict or a score."""

    submission: Id = Field(description="The judge's own id, which a repeat or a rejudge has too.")
    student: Id
    problem: Id
    time: AwareDatetime | None = Field(None, description="By default, when the post arrives.")
    code: Text | None = None
    language: Language | None = None
    team: Id | None = None
    data_files: Files | None = None
    score: Score | None = None
    results: list[Result] = Field([], max_length=MOST_TESTS)
    verdict: SpelledVerdict | None = Field(None, validate_default=True)

    @field_validator("time")
    @classmethod
    def _be_plausible(cls, time: datetime | None) -> datetime | None:
        if time and not EARLIEST <= time < LATEST:
            raise ValueError(f"the year must be from {EARLIEST.year} to {LATEST.year - 1}")
        return time

    @field_validator("verdict")
    @classmethod
    def _have_an_outcome(cls, verdict: str | None, info: ValidationInfo) -> str | None:
        if not verdict and info.data.get("results") == [] and info.data.get("score", 0) is None:
            raise ValueError("it is needed where there are neither results nor a score")
        return verdict

    def with_listed_tests(self, tests: Sequence[str]) -> "Submission":
        """With the course's names for its tests, where the judge's are longer or shorter."""
        same = same_tests([result.test for result in self.results], tests)
        results = [
            it.model_copy(update={"test": same.get(it.test, it.test)}) for it in self.results
        ]
        return self.model_copy(update={"results": results})

    def reconciled(self, tests: Sequence[str]) -> "Submission":
        """With results that agree with the judge's marks, by the rule that an import follows."""
        stated = [bool(self.results), self.verdict is not None, self.score is not None]
        if sum(stated) < 2 and not any(re.search(CRASH_NAMES, it.test) for it in self.results):
            return self
        marks = pl.DataFrame([self.model_dump()], schema=_MARKS)
        rows = [result.model_dump() | {"submission": self.submission} for result in self.results]
        listed = pl.DataFrame({"test": tests if rows else []}, {"test": pl.String})
        listed = listed.with_columns(problem=pl.lit(self.problem))
        done = reconcile(marks, pl.DataFrame(rows, COLUMNS["results"]), listed)
        results = [Result(**row) for row in done.results.drop("submission").iter_rows(named=True)]
        return self.model_copy(
            update={"verdict": done.submissions["verdict"][0], "results": results}
        )

    def after(self, earlier: "Submission") -> "Submission":
        """The earlier submission of this id, with this outcome. Nothing else may differ."""
        outcome = {"verdict": self.verdict, "score": self.score, "results": self.results}
        for name, value in self:
            if name not in outcome and value not in (None, getattr(earlier, name)):
                cause = f"'{self.submission}' has other contents: its {name} differs."
                raise Conflict("submission", f"{cause} A rejudge may change only the outcome.")
        return earlier.model_copy(update=outcome)

    def outcome(self) -> str:
        """A text that two versions of a submission share if they were judged alike."""
        verdicts = sorted((result.test, result.verdict) for result in self.results)
        return json.dumps([self.verdict, self.score, verdicts])


class ProblemTest(Post):
    test: Id
    input: Text | None = None
    expected: Text | None = None
    hidden: Flag | None = None
    call: Text | None = None
    raises: Id | None = None
    prints: Text | None = None


class Problem(Post):
    """A new problem, or changes to a known one. What is left out stays as it was.

    `libraries` and `image` name things on the server's machine, so only the course sets them.
    """

    problem: Id
    assignment: Id | None = None
    title: Text | None = None
    statement: Text | None = None
    concepts: Concepts | None = Field(None, description="A list, or with `;` between them.")
    difficulty: Difficulty | None = Field(None, description="A number, or easy, medium or hard.")
    language: Language | None = None
    entry: Id | None = None
    solution: Text | None = None
    compile_flags: Text | None = None
    time_limit: Seconds | None = None
    setup: Text | None = None
    comparison: Annotated[Id, AfterValidator(_known_rule)] | None = None
    checker: Text | None = None
    test_files: Files | None = None
    tests: list[ProblemTest] = Field([], max_length=MOST_TESTS)
