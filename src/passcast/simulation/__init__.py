"""Simulated first attempts: a problem's solution with one likely mistake in it, run on the tests.

- `patterns`, `control_flow`, `values`, `assumptions`, `stubs` and `output` each find the `sites`
  for one family of mistakes.
- `frequencies` says how common each mistake is, by the prior and by a class's bugs or `fixes`.
- `mutants` chooses the programs that are worth running, and `attempts` runs and weighs them.
- `rates` keeps what the forecasts need of them.
- `stand_ins` finds a solution for a course that is being measured and has none.
"""

from passcast.simulation.attempts import (
    Fragility,
    failure_rates,
    fragility,
    simulated_attempts,
)
from passcast.simulation.frequencies import ClassMistakes
from passcast.simulation.rates import SimulatedRates
from passcast.simulation.stand_ins import with_stand_in_solutions

__all__ = [
    "ClassMistakes",
    "Fragility",
    "SimulatedRates",
    "failure_rates",
    "fragility",
    "simulated_attempts",
    "with_stand_in_solutions",
]
