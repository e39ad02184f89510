"""Checking a draft problem against a class, before it is set. See docs/drafts.md.

- `reading` finds the draft, and adds it to a copy of the course.
- `solution` runs its solution on its tests, and says what keeps a check from being whole.
- `pipeline` forecasts the pass rate, simulates attempts and searches for tests.
- `page` holds the result, and writes it as one short page.
"""

from passcast.drafts.page import DraftCheck
from passcast.drafts.pipeline import check_draft

__all__ = ["DraftCheck", "check_draft"]
