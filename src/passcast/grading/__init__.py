"""Running programs against tests, in a sandbox."""

from passcast.grading.agreement import Grading
from passcast.grading.grades import grade, grade_missing
from passcast.grading.programs import run_programs
from passcast.grading.sandbox import sandbox_problem

__all__ = ["Grading", "grade", "grade_missing", "run_programs", "sandbox_problem"]
