"""Suggesting the tests that a problem lacks. See docs/suggest-tests.md.

- `problem` reads what the search needs from the course, and `examples` finds calls to start from,
  with the help of `python_tests`.
- `trees` reads inputs, `grammar` learns their form and `domain` what they may hold.
  `limits` reads what the statement promises of them.
- `variation` makes new inputs, `pool` keeps them, and `panel` runs programs on them.
- `search` finds the few inputs that catch most, with `catches` and `set_cover`, within an `effort`.
  Its result is in `findings`.
- `pipeline` does this for a course, and `pasting` and `unit_tests` write the tests out.
"""

from passcast.suggestions.examples import with_example_tests
from passcast.suggestions.findings import Dispute, Findings, Suggestion
from passcast.suggestions.pasting import Pasting, TestStore, ready_to_paste, write_for_pasting
from passcast.suggestions.pipeline import find_tests, suggest_tests

__all__ = [
    "Dispute",
    "Findings",
    "Pasting",
    "Suggestion",
    "TestStore",
    "find_tests",
    "ready_to_paste",
    "suggest_tests",
    "with_example_tests",
    "write_for_pasting",
]
