"""The quick path, for trying many programs on one problem."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from math import ceil

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading.batches import Job, run_jobs
from passcast.grading.cache import digest
from passcast.grading.checkers import Checker
from passcast.grading.grader import Grader, graders_of
from passcast.grading.judge import Expectation, judge
from passcast.grading.languages import LANGUAGES
from passcast.grading.languages.interface import Case, Execution
from passcast.grading.suite import Program, Result, Suite
from passcast.grading.table_suite import TableSuite
from passcast.syntax import language_named

Owners = Sequence[int | None] | None

EVIDENCE = 100
"""How many recorded programs settle the rule of comparison, where the course names none."""


class Tester:
    """Runs programs on one problem's tests. It can be pickled, and shared between threads.

    Give it many programs at once: it spreads them over the cores, and caches what it finds. Each
    test gets the problem's usual limit, and no second try with a longer one. Steps are
    counted even under a time limit, so that an endless loop does not cost all of that.

    Programs that have a number in `owners` are variants of a student's program, or of the
    solution. They run several times quicker: in Python, neighbours with one number share a
    process, and in C and C++ all are built together. Rarely, that changes a verdict.
    """

    __test__ = False  # not a class of tests, whatever pytest makes of its name

    def __init__(self, course: Course, problem: str, language: str) -> None:
        language = language_named(language) or language.lower()
        graders = graders_of(course, [(problem, language)], always_counts=True)
        self._graders = [_with_less_evidence(grader) for grader in graders]
        if not self._graders:
            raise UserError(f"Problem '{problem}' has no tests that can be run in {language}.")
        if lacking := sorted({name for grader in self._graders for name in grader.lacking}):
            raise UserError(
                f"Problem '{problem}' needs {', '.join(lacking)}, which is missing. "
                "Name it in the column libraries of problems."
            )
        suites = [grader.suite for grader in self._graders]
        self._suites: dict[Grader, Suite] = dict(zip(self._graders, suites, strict=True))
        self.groups_variants = LANGUAGES[language].groups_variants
        """Whether `owners` makes any difference."""
        self.tests: list[str] = course.catalogue.tests_of[problem]
        """The ids of the tests that can be run."""
        if len(suites) == 1 and isinstance(suites[0], TableSuite):
            self.tests = list(suites[0].names)
        self.key = digest(*(f"{suite!r} {suite.tools()}" for suite in suites))
        """Changes whenever the tests, the setup or the tools do."""

    def with_tests(self, tests: Mapping[str, tuple[str, str]]) -> "Tester":
        """A tester that runs these last. Each id has an input, and an answer from `outputs`."""
        grader, suite = self._table()
        cases = suite.with_inputs([text for text, _ in tests.values()]).task.cases
        expected = map(_expectation, cases, [answer for _, answer in tests.values()])
        longer = replace(
            suite,
            task=replace(suite.task, cases=(*suite.task.cases, *cases)),
            names=(*suite.names, *tests),
            expected=(*suite.expected, *expected),
        )
        tester = copy(self)
        tester._suites = {g: own for g, own in self._suites.items() if g is not grader}
        tester._suites[grader] = longer
        tester.tests = [*self.tests, *tests]
        tester.key = digest(self.key, dict(tests))
        return tester

    def first_failures(
        self,
        programs: Sequence[str],
        tests: Sequence[str] | None = None,
        data_files: str | None = None,
        *,
        owners: Owners = None,
    ) -> list[Result | None]:
        """For each program, the result of the first of `tests` that it fails, or None."""
        order = None if tests is None else tuple(tests)
        wanted = _programs(programs, data_files, owners)
        failures: list[Result | None] = [None] * len(programs)
        for grader, suite in self._suites.items():
            left = [n for n, failure in enumerate(failures) if failure is None]
            job = Job(suite, [wanted[n] for n in left], grader.usual, order, until_failure=True)
            for n, results in zip(left, run_jobs([job], quiet=True)[0], strict=True):
                failures[n] = next(
                    (r for r in grader.decided(results) if r.verdict != "pass"), None
                )
        return failures

    def results(
        self,
        programs: Sequence[str],
        data_files: str | None = None,
        *,
        owners: Owners = None,
    ) -> list[list[Result]]:
        """For each program, its result on every test."""
        wanted = _programs(programs, data_files, owners)
        jobs = [Job(suite, wanted, grader.usual) for grader, suite in self._suites.items()]
        found: list[list[Result]] = [[] for _ in programs]
        for grader, by_program in zip(self._suites, run_jobs(jobs, quiet=True), strict=True):
            for own, results in zip(found, by_program, strict=True):
                own += grader.decided(results)
        return found

    def outputs(
        self, programs: Sequence[str], inputs: Sequence[str], *, owners: Owners = None
    ) -> list[list[Result]]:
        """For each program, a result for each input. An input is like those of the problem's tests.

        A `pass` says that the program ran to its end. `actual` is then its output or its value,
        and can serve as a test's `expected`.
        """
        grader, suite = self._table()
        if suite.rule is None and any("input(" in code for code in programs):
            suite = replace(suite, rule=grader.rule)  # which may leave out the prompts
        job = Job(suite.with_inputs(inputs), _programs(programs, None, owners), grader.usual)
        return run_jobs([job], quiet=True)[0]

    def accepts(self, answers: Sequence[tuple[str, str, str]]) -> list[bool]:
        """For each input, expected answer and actual one from `outputs`: whether a test passes."""
        grader, suite = self._table()
        unequal = [answer for answer in answers if answer[1] != answer[2]]
        if not unequal:
            return [True] * len(answers)
        cases = suite.with_inputs([text for text, _, _ in unequal]).task.cases
        if isinstance(suite.rule, Checker):
            asked = [(c.call or c.stdin, *a[1:]) for c, a in zip(cases, unequal, strict=True)]
            passes = [rejection is None for rejection in suite.rule.rejections(asked)]
        else:
            results = [
                judge(
                    "",
                    Execution(printed=actual, value=actual),
                    _expectation(case, expected),
                    suite.rule,
                    LANGUAGES[suite.language],
                )
                for case, (_, expected, actual) in zip(cases, unequal, strict=True)
            ]
            passes = [result.verdict == "pass" for result in grader.decided(results)]
        verdicts = dict(zip(unequal, passes, strict=True))
        return [verdicts.get(answer, True) for answer in answers]

    def _table(self) -> tuple[Grader, TableSuite]:
        for grader in self._graders:
            if isinstance(suite := grader.suite, TableSuite):
                return grader, suite
        raise UserError(f"Problem '{suite.problem}' has test files, which take no other inputs.")


def _with_less_evidence(grader: Grader) -> Grader:
    """Grading runs every recorded program anyway. Here, they would run for the rule alone."""
    record = list(grader.record.items())[:: ceil(len(grader.record) / EVIDENCE) or 1]
    owned = {program._replace(owner=n): recorded for n, (program, recorded) in enumerate(record)}
    return replace(grader, record=owned)


def _expectation(case: Case, answer: str) -> Expectation:
    return Expectation(answer) if case.needs_value else Expectation(printed=answer)


def _programs(codes: Sequence[str], data_files: str | None, owners: Owners) -> list[Program]:
    return [
        Program(code, data_files, owners[n] if owners else None) for n, code in enumerate(codes)
    ]
