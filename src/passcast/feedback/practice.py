"""What a student should practise: one or two concepts, and problems that are not next week's."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from passcast.concepts import concepts_in
from passcast.course import Course
from passcast.feedback.mistakes import FailedAttempt, Row
from passcast.insights.practice import MOST_CONCEPTS
from passcast.insights.syllabus import prerequisites
from passcast.syntax import parse, text_of, walk

MOST_PROBLEMS = 3
MANY_SUBMISSIONS = 4
"""A problem that took this many to solve counts as half of an unsolved one."""
FUNCTIONS = ("function_definition", "method_declaration")


@dataclass(frozen=True)
class Practice:
    concepts: list[str]
    problems: list[str]


class Planner:
    """Chooses practice for each student of one class."""

    def __init__(self, course: Course, assigned: list[str], optional: list[str]) -> None:
        """Unsolved `assigned` problems are always worth doing, `optional` ones for a concept."""
        self.assigned, self.optional = assigned, optional
        listed = course.concepts.group_by("problem", maintain_order=True).agg("concept")
        self.concepts: dict[str, list[str]] = dict(listed.iter_rows())
        self.needs: dict[str, list[str]] = dict(
            prerequisites(course).group_by("concept").agg("prerequisite").iter_rows()
        )

    def practice(self, tried: list[Row], mistakes: list[FailedAttempt]) -> Practice:
        """From the student's rows of `insights.past_work.tried`, and their latest mistakes."""
        concepts = self._weakest(tried, mistakes)
        solved = {row["problem"] for row in tried if row["solved"]}

        def works_on_them(problem: str) -> bool:
            return any(concept in concepts for concept in self.concepts.get(problem, ()))

        left = [problem for problem in reversed(self.assigned) if problem not in solved]
        left.sort(key=lambda problem: not works_on_them(problem))
        unfinished = [mistake.attempt["problem"] for mistake in mistakes]
        problems = dict.fromkeys([*unfinished, *left])
        for problem in self.optional if concepts else ():
            if len(problems) >= MOST_PROBLEMS:
                break
            if problem not in solved and works_on_them(problem):
                problems[problem] = None
        return Practice(concepts, list(problems)[:MOST_PROBLEMS])

    def _weakest(self, tried: list[Row], mistakes: list[FailedAttempt]) -> list[str]:
        """The concepts that most set the student's troubles apart from what went well."""
        narrowed = {m.attempt["problem"]: _concepts_at_fault(m) for m in mistakes}
        trouble: dict[str, float] = {}
        met: Counter[str] = Counter()
        for row in tried:
            concepts = self.concepts.get(row["problem"], [])
            met.update(concepts)
            weight = 0.5 * (row["attempts"] >= MANY_SUBMISSIONS) if row["solved"] else 1
            at_fault = [c for c in concepts if c in narrowed.get(row["problem"], ())]
            for concept in (at_fault or concepts) if weight else ():
                trouble[concept] = trouble.get(concept, 0) + weight
        # Among equals, the concept that builds on the most others is the most specific advice.
        ordered = sorted(trouble, key=lambda c: (-trouble[c] / (met[c] + 1), -self._depth(c), c))
        return ordered[:MOST_CONCEPTS]

    def _depth(self, concept: str) -> int:
        """How many concepts it builds on, directly or not."""
        found = [concept]
        for later in found:
            found += [earlier for earlier in self.needs.get(later, []) if earlier not in found]
        return len(found) - 1


def _concepts_at_fault(mistake: FailedAttempt) -> set[str]:
    """Those of the student's functions that the failed tests name, as a lab may hold several."""
    code, language = mistake.attempt["code"], mistake.attempt["language"]
    if not code or not language:
        return set()
    named = _plain(" ".join(f"{test['test']} {test['call'] or ''}" for test in mistake.hint.tests))
    failing = [source for name, source in _functions(mistake.attempt) if _plain(name) in named]
    return set().union(*(concepts_in(source, language) for source in failing))


def _functions(attempt: Row) -> Iterator[tuple[str, str]]:
    for node in walk(parse(attempt["code"], attempt["language"])):
        if node.type in FUNCTIONS and (name := node.child_by_field_name("name")):
            yield text_of(name), text_of(node)


def _plain(text: str) -> str:
    """Words in lower case between spaces, so that `isPrime` is found in `test_is_prime_two`."""
    return f" {' '.join(re.findall(r'[A-Z]?[a-z]+|[A-Z]+|[0-9]+', text)).lower()} "
