"""Repairing the programs of one problem."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import polars as pl
from rapidfuzz.distance import Levenshtein

from passcast.course import Course
from passcast.grading import Tester
from passcast.grading.cache import digest
from passcast.repairs import inputs
from passcast.repairs.candidate_runs import CandidateRuns
from passcast.repairs.candidates import Sources
from passcast.repairs.compiling import mend, placeholders, with_error
from passcast.repairs.donors import Authors, Donor, Donors, Example, Passing
from passcast.repairs.edits import Edits, cost_of
from passcast.repairs.judge import VOTERS, Judge
from passcast.repairs.lines import in_order, on_original
from passcast.repairs.minimising import without_idle_loops
from passcast.repairs.mistakes import Mistake, Mistakes, read_mistakes
from passcast.repairs.naming import Namer
from passcast.repairs.program import ParsedProgram
from passcast.repairs.results import Bug, Repair
from passcast.repairs.search import Search
from passcast.repairs.side_by_side import CandidateBatch, Resumable, run_together
from passcast.storage import package_digest
from passcast.syntax import Language, with_languages
from passcast.syntax.names import Names

BUDGET = 80
"""How many candidates are tried for one program, unless the caller says otherwise."""
QUICK_BUDGET = 14
"""Enough to name the bugs of a whole class within a report."""
MOST_DONORS = 1000
LONGEST_PROGRAM = 50_000
"""In characters. A longer program is neither repaired nor borrowed from."""
AGREEING_FACTOR = 5
"""With few programs to vouch for the probes, agreeing is worth so many times the cost."""


class Request(NamedTuple):
    code: str
    without: frozenset[str] = frozenset()
    """The students whose work must not be used."""
    data_files: str | None = None


class Repairer:
    """Repairs programs for one problem in one language. Keep it to repair more of them quickly.

    It can be pickled. Raises UserError if the problem's tests cannot be run.
    """

    def __init__(
        self,
        course: Course,
        problem: str,
        language: Language,
        *,
        budget: int = BUDGET,
        mistakes: Sequence[Mistake] | None = None,
    ) -> None:
        self.language, self.budget = language, budget
        self.entries = tuple(read_mistakes(course.mistakes_file) if mistakes is None else mistakes)
        own = course.where(pl.col("problem") == problem)
        self.course = Course(
            own.submissions,
            own.results,
            course.students.join(own.submissions, on="student", how="semi", maintain_order="left"),
            course.problems.filter(problem=problem),
            course.tests.filter(problem=problem),
        )
        self.problem = self.course.problems.row(0, named=True)
        self.passing = _passing_programs(self.course, language)
        self.tester = Tester(self.course, problem, language)
        self._judges: dict[tuple[str, ...], Judge] = {}
        self._namers: dict[Judge, Namer] = {}

    def repair(self, code: str, without: Iterable[str] = ()) -> Repair:
        """One program's repair, without using the work of these students."""
        return self.repair_all([Request(code, frozenset(without))])[0]

    def repair_all(self, requests: Sequence[Request]) -> list[Repair]:
        alike: dict[tuple[Judge, str | None], list[Request]] = defaultdict(list)
        for request in dict.fromkeys(requests):
            alike[self._judge_for(request.without), request.data_files].append(request)
        repairs: dict[Request, Repair] = {}
        for (judge, data_files), own in alike.items():
            repairs |= self._confirmed_repairs(own, judge, data_files)
        return [repairs[request] for request in requests]

    @cached_property
    def key(self) -> str:
        """A digest of all that decides a repair, but the program itself."""
        tables = self.course.problems.rows(), self.course.tests.rows(), self.course.students.rows()
        settings = self.language, self.budget, repr(self.entries)
        return digest(
            package_digest("passcast.repairs"),
            package_digest("passcast.syntax"),
            self.tester.key,
            repr(tables),
            self.passing,
            settings,
        )

    @cached_property
    def mistakes(self) -> Mistakes:
        return Mistakes(self.entries, self.language)

    @cached_property
    def fixed(self) -> frozenset[str]:
        """The names that the tests call, and those that the setup gives."""
        texts = [*self.course.tests["call"], self.problem["test_files"], self.problem["setup"]]
        called = re.findall(r"(\w+)\s*[(.]|\.(\w+)", "\n".join(filter(None, texts)))
        called += re.findall(r"(?m)^(\w+) *=|import (\w+)", self.problem["setup"] or "")
        entry = (self.problem["entry"] or "main").strip()
        return frozenset({entry, *(name for pair in called for name in pair if name)})

    @cached_property
    def donors(self) -> Donors:
        tests = self.course.tests.select(pl.coalesce("call", "input"), "expected").fill_null("")
        is_code = bool(self.problem["entry"]) or self.course.tests["call"].is_not_null().any()
        examples = [
            Example(inputs.literals(text, is_code), answer) for text, answer in tests.rows()
        ]
        public = "\n".join(self.problem[name] or "" for name in ("statement", "solution", "entry"))
        names = Names(self.course.students)
        return Donors(self.passing, self.language, self.fixed, examples, public, names)

    @cached_property
    def expected(self) -> str:
        """All that the tests expect to be printed."""
        return "\n".join(
            self.course.tests.select(pl.coalesce("prints", "expected")).to_series().drop_nulls()
        )

    @cached_property
    def _usual_voters(self) -> list[Donor]:
        return self.donors.voters(frozenset(), VOTERS)

    def _judge_for(self, without: Authors) -> Judge:
        """One whose probes are not answered by the work of these students."""
        voters = self._usual_voters
        if any(voter.authors <= without for voter in voters):
            voters = self.donors.voters(without, VOTERS)
        programs = tuple(voter.program.code for voter in voters)
        if programs not in self._judges:
            most_probes = max(self.budget, QUICK_BUDGET)  # they too cost time
            judge = Judge(self.course, self.tester, programs, most_probes)
            passing = [donor.program for donor in self.donors.donors]
            self._namers[judge] = Namer(judge, self.mistakes, passing)
            self._judges[programs] = judge
        return self._judges[programs]

    def _confirmed_repairs(
        self, requests: list[Request], judge: Judge, data_files: str | None
    ) -> dict[Request, Repair]:
        """Each repair is run again as the course would. One that fails is sought anew that way."""
        found = run_together(judge, [self._guarded(r, judge) for r in requests], data_files)
        repairs = dict(zip(requests, found, strict=True))
        if self.tester.groups_variants:
            codes = {r: repair.code for r, repair in repairs.items() if repair.code and repair.size}
            failures = self.tester.first_failures(list(codes.values()), None, data_files)
            again = list(compress(codes, failures))
            searches = [self._guarded(request, judge) for request in again]
            repairs |= zip(again, run_together(judge, searches, data_files, True), strict=True)
        return repairs

    def _guarded(self, request: Request, judge: Judge) -> Resumable[Repair]:
        if len(request.code) > LONGEST_PROGRAM:
            return Repair(None)
        try:
            return (yield from self._repair(request, judge))
        except RecursionError:  # nested far deeper than anyone writes
            return Repair(None)

    def _repair(self, request: Request, judge: Judge) -> Resumable[Repair]:
        [outcome] = yield CandidateBatch([request.code], alone=True)
        if outcome.passes:
            return Repair(request.code, agrees=outcome.agrees and judge.has_probes)
        original = ParsedProgram(request.code, self.language, self.fixed)
        mended = yield from mend(original, outcome, self.mistakes, self.budget // 2)
        program, outcome, bugs, spent, _ = mended
        size = Levenshtein.distance(original.symbols, program.symbols) or len(bugs)
        if outcome.passes:
            agrees = outcome.agrees and judge.has_probes
            return Repair(program.code, in_order(bugs), size, agrees, spent)

        forbids_unused = _forbids_unused(self.problem["compile_flags"] or "")
        sources = Sources(
            self.donors, self.mistakes, self.expected, request.without, forbids_unused
        )
        search = Search(program, outcome, sources, self.budget - spent)
        yield from search.run()
        spent += search.runs.spent
        edits = _chosen(search.runs, judge)
        agrees = edits is search.runs.agreeing and judge.has_probes
        found: list[Bug] = []
        if edits:
            edits = yield from without_idle_loops(search.runs, edits)
            found = yield from self._namers[judge].bugs(search, edits)
            made_up = placeholders(request.code, program.code)
            found = [bug for bug in found if bug.rewrites or not _is_within(bug, made_up)]
        if not outcome.compiles and not any(bug.key == "stub" for bug in found):
            found = with_error(found, mended, self.mistakes)
        bugs += [on_original(bug, request.code, program.code) for bug in found]
        if edits is None:
            return Repair(None, in_order(bugs), candidates=spent)
        size += max(1, sum(edit.cost for edit in edits))
        return Repair(search.layout.write(edits), in_order(bugs), size, agrees, spent)


def _is_within(bug: Bug, lines: set[int]) -> bool:
    """Whether it changes these lines alone. New code beside a line does not change it."""
    return bool(bug.before) and set(bug.lines) <= lines


def _chosen(runs: CandidateRuns, judge: Judge) -> Edits | None:
    """The repair that agrees on the probes, unless it is far larger and they are in doubt."""
    agreeing, passing = runs.agreeing, runs.passing
    if agreeing and passing and not judge.has_consensus:
        return passing if cost_of(agreeing) > AGREEING_FACTOR * cost_of(passing) else agreeing
    return agreeing or passing


def _forbids_unused(compile_flags: str) -> bool:
    flags = set(compile_flags.split())
    return "-Werror" in flags and "-Wall" in flags and not any("no-unused" in f for f in flags)


def _passing_programs(course: Course, language: Language) -> list[Passing]:
    """The solution, and the passing programs of a course with one problem."""
    failed_before = ~pl.col("passed").shift() & (pl.col("attempt") > 0)
    rows = (
        course.attempts.with_columns(
            before=pl.when(failed_before).then(pl.col("code").shift()),
            has_failed=~pl.col("passed").all().over("student"),
        )
        .filter("passed", pl.col("code").str.len_chars() <= LONGEST_PROGRAM)
        .pipe(with_languages, course)
        .filter(language=language)
        .unique(["student", "code"], keep="first", maintain_order=True)
    )
    rows = rows.gather_every(1 + rows.height // MOST_DONORS)
    solutions = course.problems.select("problem", code="solution").drop_nulls()
    solutions = with_languages(solutions, course).filter(language=language)
    return [
        *(Passing(code) for code in solutions["code"]),
        *(Passing(*row) for row in rows.select("code", "student", "before", "has_failed").rows()),
    ]
