"""Simulated first attempts: a problem's solution with one likely mistake in it, run on the tests.

- `patterns`, `control_flow`, `values`, `assumptions`, `stubs` and `output` each find the `sites`
  for one family of mistakes.
- `frequencies` says how common each mistake is, by the prior and by a class's bugs or `fixes`.
- `mutants` chooses the programs that are worth running, and `attempts` runs and weighs them.
- `fragility` sums them up for the forecasts, and `simulator` keeps those summaries.
- `stand_ins` finds a solution for a course that is being measured and has none.
"""

from passcast.simulation.attempts import simulated_attempts
from passcast.simulation.fragility import Fragility, fragility
from passcast.simulation.frequencies import ClassMistakes
from passcast.simulation.simulator import Simulator
from passcast.simulation.stand_ins import with_stand_in_solutions

__all__ = [
    "ClassMistakes",
    "Fragility",
    "Simulator",
    "fragility",
    "simulated_attempts",
    "with_stand_in_solutions",
]
