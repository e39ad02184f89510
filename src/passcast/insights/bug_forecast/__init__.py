"""The named bugs that a student's first submission may have. See docs/bug-forecasts.md.

- `failures` gathers the failing first programs, and their named bugs.
- `likeness` says which other problems tell most about a problem.
- `chances` turns those into the class's chance of each bug, and then into each student's.
- `backtest` checks whether a student's own past improves on the class's ranking.
- `pipeline` does all this for a course.
"""

from passcast.insights.bug_forecast.backtest import TOP, backtest, beats_the_class
from passcast.insights.bug_forecast.chances import (
    class_chances,
    likeliest,
    personal_chances,
    simulated_bugs,
)
from passcast.insights.bug_forecast.failures import Failures
from passcast.insights.bug_forecast.pipeline import likely_bugs

__all__ = [
    "TOP",
    "Failures",
    "backtest",
    "beats_the_class",
    "class_chances",
    "likeliest",
    "likely_bugs",
    "personal_chances",
    "simulated_bugs",
]
