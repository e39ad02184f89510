"""How much a search may try, by what it costs to run a program on an input."""

from dataclasses import dataclass

from passcast.grading.languages.python import is_self_contained
from passcast.grading.suite import Program
from passcast.suggestions.problem import ProblemBrief

SLOW_SECONDS = 0.03
"""Of CPU time, for one run. A usual one takes a thousandth of a second or less."""


@dataclass(frozen=True)
class Effort:
    programs: int
    """The most accepted programs that take part."""
    voters: int
    """Accepted programs in the screen, and those without a known bug in the refining."""
    simulated: int
    """The most simulated attempts that take part."""
    screened_inputs: int
    surveyed_inputs: int
    bugs: int
    """How many different bugs the refining follows."""
    variants: int
    """New inputs in each step of the refining."""
    shrinkings: int


CALLS = Effort(
    programs=600,
    voters=16,
    simulated=40,
    screened_inputs=320,
    surveyed_inputs=72,
    bugs=60,
    variants=120,
    shrinkings=2,
)
"""For functions in Python and Java, where one process tries all inputs."""
PROCESSES = Effort(
    programs=120,
    voters=8,
    simulated=16,
    screened_inputs=80,
    surveyed_inputs=16,
    bugs=16,
    variants=36,
    shrinkings=1,
)
"""Where each input needs a process: C, standard input, and Python that imports much."""
SLOW_BUILDS = Effort(
    programs=24,
    voters=5,
    simulated=8,
    screened_inputs=80,
    surveyed_inputs=40,
    bugs=5,
    variants=40,
    shrinkings=1,
)
"""For C++."""
SLOW_RUNS = Effort(
    programs=8,
    voters=3,
    simulated=2,
    screened_inputs=12,
    surveyed_inputs=4,
    bugs=2,
    variants=4,
    shrinkings=0,
)
"""Where even a right program is slow on every test, as one that needs a JVM of its own is."""


def effort_for(problem: ProblemBrief) -> Effort:
    right = problem.solution or next(iter(problem.accepted))
    [results] = problem.testers[right.language].outputs([right.code], problem.inputs[:2])
    if min(result.seconds for result in results) > SLOW_SECONDS:
        return SLOW_RUNS
    if "cpp" in problem.testers:
        return SLOW_BUILDS
    if not problem.is_code or problem.language == "c":
        return PROCESSES
    # The simulated attempts are made from the solution, and so are run as it is.
    if problem.solution and problem.language == "python":
        return CALLS if is_self_contained(Program(right.code)) else PROCESSES
    return CALLS
