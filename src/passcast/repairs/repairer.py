"""Repairing the programs of one problem."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from importlib.resources import files
from typing import NamedTuple

import polars as pl
from rapidfuzz.distance import Levenshtein

from passcast.course import Course
from passcast.grading import Tester
from passcast.grading.cache import digest
from passcast.repairs import inputs
from passcast.repairs.candidates import Sources
from passcast.repairs.compiling import mend, with_error
from passcast.repairs.donors import Donors, Example, Passing
from passcast.repairs.edits import cost_of
from passcast.repairs.judge import Judge
from passcast.repairs.lines import in_order, on_original
from passcast.repairs.mistakes import Mistake, Mistakes, read_mistakes
from passcast.repairs.naming import Namer
from passcast.repairs.program import ParsedProgram
from passcast.repairs.results import Repair
from passcast.repairs.search import Edits, Search
from passcast.repairs.trials import CandidateBatch, Trials, run_together
from passcast.syntax import Language, with_languages
from passcast.syntax.names import Names

BUDGET = 80
"""How many candidates are tried for one program, unless the caller says otherwise."""
QUICK_BUDGET = 18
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
        self.entries = tuple(read_mistakes() if mistakes is None else mistakes)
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

    def repair(self, code: str, without: Iterable[str] = ()) -> Repair:
        """One program's repair, without using the work of these students."""
        return self.repair_all([Request(code, frozenset(without))])[0]

    def repair_all(self, requests: Sequence[Request]) -> list[Repair]:
        repairs: dict[Request, Repair] = {}
        for data_files in dict.fromkeys(request.data_files for request in requests):
            own = list(dict.fromkeys(r for r in requests if r.data_files == data_files))
            found = run_together(self.judge, [self._guarded(r) for r in own], data_files)
            repairs |= zip(own, self._confirmed(found, data_files), strict=True)
        return [repairs[request] for request in requests]

    @cached_property
    def key(self) -> str:
        """A digest of all that decides a repair, but the program itself."""
        tables = self.course.problems.rows(), self.course.tests.rows(), self.course.students.rows()
        settings = self.language, self.budget, repr(self.entries)
        return digest(_package_digest(), self.tester.key, repr(tables), self.passing, settings)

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
    def judge(self) -> Judge:
        most_probes = max(self.budget, QUICK_BUDGET)  # they too cost time
        return Judge(self.course, self.language, self.tester, self.donors.voters(), most_probes)

    @cached_property
    def namer(self) -> Namer:
        return Namer(self.judge, self.mistakes, [donor.program for donor in self.donors.donors])

    @cached_property
    def expected(self) -> str:
        """All that the tests expect to be printed."""
        return "\n".join(
            self.course.tests.select(pl.coalesce("prints", "expected")).to_series().drop_nulls()
        )

    def _guarded(self, request: Request) -> Trials[Repair]:
        if len(request.code) > LONGEST_PROGRAM:
            return Repair(None)
        try:
            return (yield from self._repair(request))
        except RecursionError:  # nested far deeper than anyone writes
            return Repair(None)

    def _repair(self, request: Request) -> Trials[Repair]:
        [outcome] = yield CandidateBatch([request.code])
        if outcome.passes:
            return Repair(request.code, agrees=outcome.agrees and self.judge.has_probes)
        original = ParsedProgram(request.code, self.language, self.fixed)
        mended = yield from mend(original, outcome, self.mistakes, self.budget // 2)
        program, outcome, bugs, spent, _ = mended
        size = Levenshtein.distance(original.symbols, program.symbols) or len(bugs)
        if outcome.passes:
            agrees = outcome.agrees and self.judge.has_probes
            return Repair(program.code, in_order(bugs), size, agrees, spent)

        sources = Sources(self.donors, self.mistakes, self.expected, request.without)
        search = Search(program, outcome, sources, self.budget - spent)
        yield from search.run()
        edits, spent = self._choose(search), spent + search.spent
        found = (yield from self.namer.bugs(search, edits)) if edits else []
        if not outcome.compiles and not any(bug.key == "stub" for bug in found):
            found = with_error(found, mended, self.mistakes)
        bugs += [on_original(bug, request.code, program.code) for bug in found]
        if edits is None:
            return Repair(None, in_order(bugs), candidates=spent)
        agrees = edits is search.agreeing and self.judge.has_probes
        size += max(1, sum(edit.cost for edit in edits))
        return Repair(search.layout.write(edits), in_order(bugs), size, agrees, spent)

    def _choose(self, search: Search) -> Edits | None:
        """The repair that agrees on the probes, unless it is far larger and they are in doubt."""
        agreeing, passing = search.agreeing, search.passing
        if agreeing and passing and not self.judge.has_consensus:
            return passing if cost_of(agreeing) > AGREEING_FACTOR * cost_of(passing) else agreeing
        return agreeing or passing

    def _confirmed(self, repairs: list[Repair], data_files: str | None) -> list[Repair]:
        """The repairs, each run once more: in a process of its own, and as the course would."""
        codes = [repair.code for repair in repairs if repair.code and repair.size]
        failures = dict(
            zip(codes, self.tester.first_failures(codes, None, data_files), strict=True)
        )
        return [
            Repair(None, candidates=repair.candidates)
            if failures.get(repair.code or "")
            else repair
            for repair in repairs
        ]


def _passing_programs(course: Course, language: Language) -> list[Passing]:
    """The solution, and the passing programs of a course with one problem."""
    failed_before = ~pl.col("passed").shift() & (pl.col("attempt") > 0)
    rows = (
        course.attempts.with_columns(before=pl.when(failed_before).then(pl.col("code").shift()))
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
        *(Passing(*row) for row in rows.select("code", "student", "before").rows()),
    ]


@cache
def _package_digest() -> str:
    sources = [file for file in files(__package__).iterdir() if file.name.endswith(".py")]
    return digest(*sorted(file.read_text("utf-8") for file in sources))
