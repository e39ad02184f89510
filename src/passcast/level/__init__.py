"""The level: the share of a class that will pass a problem first time, with a range.

It starts as the mean of the students' own chances, from any model.

- `turnout` weighs each student by how likely they are to try the problem.
- `class_effect` moves the rate where the class has done unlike the students of the fit.
- `uncertainty` says how far the model may be wrong about a problem, for everyone at once.
- `rates` puts these together, and adds the luck of the students.
"""

from passcast.level.rates import RATES, Level, PassRate, class_level, pass_rates
from passcast.level.turnout import with_turnout
from passcast.level.uncertainty import COVERAGE

__all__ = ["COVERAGE", "RATES", "Level", "PassRate", "class_level", "pass_rates", "with_turnout"]
