"""The instructor's report: one self-contained HTML file.

`pipeline.report` makes it in five stages. Each stage uses only the results of earlier ones.

choose    `passcast.situation` says which class, which problems, and what is known before them.
forecast  `models` provides the models, and `forecasts` asks them about the class.
          `passcast.warning` forecasts who will fall behind.
check     `backtest` repeats the forecast where the outcome is known, `scores` measures how it
          did, and `advice` says in plain words what to rely on.
explain   `students`, `mastery`, `bug_cards`, `expected_bugs`, `simulated_mistakes`, `new_tests`,
          `problems` and `notes` gather what the page shows beside the forecasts.
render    `contents` holds all of that as data, and `sharing` can strip it of what is private.
          `page` writes it out, with the help of `payload`, `markup` and `graph_layout`.
"""

from passcast.report.page import Report
from passcast.report.pipeline import report

make_report = report
"""Its name at the top level, where `passcast.report` is this package."""

__all__ = ["Report", "make_report", "report"]
