"""What the search needs of one problem, read from the course."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import Tester
from passcast.grading.cache import digest
from passcast.progress import log
from passcast.simulation import ClassMistakes, simulated_attempts
from passcast.suggestions.examples import (
    LONGEST_EXAMPLE,
    MOST_EXAMPLES,
    borrowed_calls,
    calls_in,
    functions_of,
    spelled_out,
    with_example_tests,
)
from passcast.suggestions.limits import StatedLimits
from passcast.suggestions.panel import Panelist
from passcast.suggestions.trees import Node, read_code, read_lines
from passcast.syntax import Language, solution_of, with_languages

FEWEST_VOTERS = 3
"""Without a solution, this many different accepted programs are needed to decide the answers."""

_DRAWS = re.compile(r"\brandom\.\w+\(|\bfrom random import|\bMath\.random\(|\b(?:Random|rand)\(")
_HAS_CALL = pl.col("call").fill_null("").str.strip_chars() != ""


@dataclass(frozen=True)
class ProblemBrief:
    course: Course
    name: str
    statement: str
    language: Language
    testers: dict[Language, Tester]
    solution: Panelist | None
    accepted: dict[Panelist, list[str]]
    """Each accepted program, with the ids of its submissions."""
    columns: tuple[str, str]
    """The columns of `tests` that hold an input and its answer."""
    is_code: bool
    """Whether an input is a call or an argument list, and not standard input."""
    answers: dict[str, str]
    """The present tests' inputs as the course has them, and their answers."""
    tested: list[Node]
    """The inputs of the shortest tests."""
    examples: list[Node]
    """Those, and other calls that the statement suggests."""
    limits: StatedLimits

    @property
    def inputs(self) -> list[str]:
        return list(map(self.written, self.tested))

    @property
    def test_names(self) -> set[str]:
        return set(self.course.tests.filter(problem=self.name)["test"])

    @property
    def expects_errors(self) -> bool:
        """Whether some test wants an exception."""
        files = self.course.problems.filter(problem=self.name)["test_files"].item() or ""
        in_table = self.course.tests.filter(problem=self.name)["raises"].count()
        return bool(in_table or re.search(r"[Rr]aises|assertThrows|Traceback", files))

    @property
    def key(self) -> str:
        """A digest of all of the course that decides what a search finds."""
        tables = [
            table.filter(problem=self.name).rows()
            for table in (self.course.problems, self.course.tests)
        ]
        testers = [tester.key for tester in self.testers.values()]
        return digest(repr(tables), testers, sorted(self.accepted.items()))

    def written(self, tree: Node) -> str:
        """Standard input ends in a newline if that of some test does."""
        if self.is_code or any(text.endswith("\n") for text in self.answers):
            return str(tree)
        return str(tree).removesuffix("\n")

    def uncaught_attempts(
        self, reference: Panelist, mistakes: ClassMistakes | None
    ) -> list[Panelist]:
        """The simulated attempts, made from a right program, that pass the present tests.

        The likeliest comes first.
        """
        own = self.course.problems.filter(problem=self.name).with_columns(
            solution=pl.lit(reference.code), language=pl.lit(reference.language)
        )
        course = replace(self.course, problems=self.course.problems.update(own, on="problem"))
        uncaught = (
            simulated_attempts(course, self.name, mistakes)
            .filter(pl.col("failed").list.len() == 0)
            .sort("weight", descending=True, maintain_order=True)
            .select("code", "heading", pl.col("weight") / pl.max("weight"))
        )
        return [
            Panelist(code, reference.language, heading, likelihood)
            for code, heading, likelihood in uncaught.rows()
        ]


def read_problem(course: Course, name: str) -> ProblemBrief:
    """Raises a UserError that says why, if no tests can be suggested for it."""
    row = course.problems.filter(problem=name).row(0, named=True)
    if re.search("contains|regex", row["comparison"] or "", re.IGNORECASE):
        raise UserError(
            f"The tests of '{name}' look for a part of the output, and passcast cannot tell which "
            "part a new test should look for."
        )
    accepted, solution = _accepted(course, name), _solution(course, name)
    if not solution and len(accepted) < FEWEST_VOTERS:
        raise UserError(
            f"Problem '{name}' needs a solution, or {FEWEST_VOTERS} different accepted programs, "
            "to decide the right answers."
        )
    if solution and _DRAWS.search(solution.code):
        raise UserError(
            f"The solution of '{name}' draws random numbers, so a right program need not give its "
            "answers."
        )
    languages = Counter(program.language for program in accepted)
    language = solution.language if solution else languages.most_common(1)[0][0]
    right = solution or next(program for program in accepted if program.language == language)

    with_rows = course
    columns, tests = _commonest_form(course, name)
    if tests.is_empty() and row["test_files"]:
        with_rows = with_example_tests(course, name, right.code, language)
        columns, tests = _commonest_form(with_rows, name)
    if tests[columns[0]].is_null().all():
        raise UserError(_why_there_is_no_start(row))
    is_code = columns[0] == "call" or bool(row["entry"])
    if is_code:
        accepted = {
            program: ids for program, ids in accepted.items() if program.language == language
        }

    if solution and (failure := Tester(course, name, language).first_failures([solution.code])[0]):
        fault = f"The solution of '{name}' fails test '{failure.test}'."
        if len(accepted) < FEWEST_VOTERS:
            raise UserError(f"{fault} Mend one of them.")
        log.warning("%s The accepted programs decide the answers instead.", fault)
        solution = None

    shaped = _led_by(with_rows, tests, row)
    used = dict.fromkeys([language, *(program.language for program in accepted)])
    answers: dict[str, str] = dict(tests.select(pl.col(*columns).fill_null("")).rows())
    texts = sorted(answers, key=len)[:MOST_EXAMPLES]
    tested = [read_code(text) for text in texts] if is_code else read_lines(texts)
    if is_code and language == "python":
        tested = spelled_out(tested, row["setup"] or "")
    statement = row["statement"] or ""
    further = _further_calls(tested, statement, solution) if columns[0] == "call" else []
    functions = functions_of(right.code, language) if is_code else {}
    if columns[0] == "input":
        functions = {"": functions.get(row["entry"], "")}
    return ProblemBrief(
        course=course,
        name=name,
        statement=statement,
        language=language,
        testers={each: Tester(shaped, name, each) for each in used},
        solution=solution,
        accepted=accepted,
        columns=columns,
        is_code=is_code,
        answers=answers,
        tested=tested,
        examples=[*tested, *further],
        limits=StatedLimits(statement, functions, tested),
    )


def _commonest_form(course: Course, problem: str) -> tuple[tuple[str, str], pl.DataFrame]:
    """The columns that most of the problem's tests fill, and the short ones among those tests."""
    tests = course.tests.filter(pl.col("raises").is_null(), problem=problem)
    has_input, expects = pl.col("input").is_not_null(), pl.col("expected").is_not_null()
    prints = ~expects & pl.col("prints").is_not_null()
    forms = {
        ("input", "expected"): tests.filter(~_HAS_CALL, expects),
        ("input", "prints"): tests.filter(~_HAS_CALL, prints),
        ("call", "expected"): tests.filter(_HAS_CALL, ~has_input, expects),
        ("call", "prints"): tests.filter(_HAS_CALL, ~has_input, prints),
    }
    columns, found = max(forms.items(), key=lambda form: form[1].height)
    is_short = pl.col(columns[0]).fill_null("").str.len_chars() <= LONGEST_EXAMPLE
    return columns, found.filter(is_short)


def _why_there_is_no_start(problem: dict[str, Any]) -> str:
    if problem["test_files"]:
        return (
            f"The tests of '{problem['problem']}' are in test files, where no call has arguments "
            "that passcast could vary. Add one or two rows with a call and its expected value to "
            "the tests table, and it will start from those."
        )
    return (
        f"Problem '{problem['problem']}' has no test to start from. It needs one with an input or "
        f"a call of at most {LONGEST_EXAMPLE:,} characters, and its expected answer."
    )


def _led_by(course: Course, tests: pl.DataFrame, problem: dict[str, Any]) -> Course:
    """The course with these tests first, as a Tester gives new inputs the form of its first test.

    Where the problem has an entry, a Tester would take a new call for that function's arguments.
    """
    if problem["entry"] and tests.select(_HAS_CALL.all()).item():
        without_entry = course.problems.with_columns(entry=pl.lit(None, pl.String))
        return replace(course, problems=without_entry, tests=tests)
    others = course.tests.join(tests, on=["problem", "test"], how="anti", maintain_order="left")
    return replace(course, tests=pl.concat([tests, others]))


def _further_calls(tested: list[Node], statement: str, solution: Panelist | None) -> list[Node]:
    """The statement's examples, and calls of the functions that it names and nothing calls."""
    called = {match[1] for tree in tested if (match := re.match(r"(\w+)\(", str(tree)))}
    defined = functions_of(solution.code, solution.language) if solution else {}
    asked = {
        function: parameters
        for function, parameters in defined.items()
        if function in called or re.search(rf"\b{function}\b", statement)
    }
    examples = calls_in(statement, called | asked.keys())
    return [*examples, *borrowed_calls([*tested, *examples], asked)]


def _accepted(course: Course, problem: str) -> dict[Panelist, list[str]]:
    rows = course.attempts.filter("passed", problem=problem).drop_nulls("code")
    rows = with_languages(rows, course).drop_nulls("language")
    accepted: dict[Panelist, list[str]] = {}
    for code, language, submission in rows["code", "language", "submission"].rows():
        accepted.setdefault(Panelist(code, language), []).append(submission)
    return accepted


def _solution(course: Course, problem: str) -> Panelist | None:
    code, language = solution_of(course, problem)
    return Panelist(code, language) if code and language else None
