"""Simulated first attempts: a problem's solution with one likely mistake in it, run on the tests.

- `patterns`, `control_flow`, `values`, `stubs` and `output` each make one family of mistakes.
- `frequencies` says how common each mistake is, by the prior and by a class's own bugs.
- `mutants` chooses the programs that are worth running, and `attempts` runs them.
- `stand_ins` finds a solution for a benchmark course that has none.
"""

from passcast.simulation.attempts import (
    Fragility,
    failure_rates,
    fragility,
    simulated_attempts,
)
from passcast.simulation.frequencies import ClassMistakes
from passcast.simulation.stand_ins import with_stand_in_solutions

__all__ = [
    "ClassMistakes",
    "Fragility",
    "failure_rates",
    "fragility",
    "simulated_attempts",
    "with_stand_in_solutions",
]
