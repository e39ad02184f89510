"""What a teacher should know about a regrade, in plain sentences."""

from passcast.grading.comparison import Comparison
from passcast.grading.programs import Outcomes
from passcast.grading.suite import Suite
from passcast.grading.table_suite import TableSuite
from passcast.terms import counted, named


def notes_on(outcomes: Outcomes) -> list[str]:
    """The rules of comparison that were chosen, and the libraries that are missing."""
    by_rule: dict[tuple[Comparison, bool], list[str]] = {}
    for grader in outcomes.graders:
        if (rule := grader.chosen_rule) and (rule.has_tolerance or _checks_output(grader.suite)):
            by_rule.setdefault((rule, bool(grader.record)), []).append(grader.suite.problem)
    notes = []
    for (rule, has_record), problems in by_rule.items():
        reason = "best reproduces the recorded outcomes" if has_record else "is the default"
        notes.append(
            f"In {named(problems, 'problem')}, output was compared {rule.in_words}. "
            f"That rule ({rule}) {reason}."
        )
    notes += [
        f"{library} is not installed for grading, so {counted(len(problems), 'submission')} to "
        f"{named(problems, 'problem')} could not be run. Name a Python environment or jars that "
        "have it in the column libraries of problems."
        for library, problems in outcomes.missing.items()
    ]
    return notes


def _checks_output(suite: Suite) -> bool:
    return isinstance(suite, TableSuite) and any(case.needs_printed for case in suite.task.cases)
