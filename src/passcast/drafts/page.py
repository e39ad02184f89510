"""What the check of a draft found, as data and as one short page."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from jinja2 import ChoiceLoader, PackageLoader

from passcast.level import PassRate
from passcast.pages import PageKind, templates_of
from passcast.report import markup
from passcast.report.page import bundle
from passcast.report.simulated_mistakes import SimulatedMistake
from passcast.suggestions import Findings, Pasting
from passcast.terms import counted

PAGE = PageKind("a draft check by passcast", "Draft check: .* · passcast draft")
STYLES = ("base", "bugs", "checks", "print")


@dataclass(frozen=True, repr=False)
class DraftCheck:
    title: str
    cohort: str | None
    students: int
    level: PassRate | None
    """The share of first submissions that will pass. None if the course has no outcomes yet."""
    obstacle: str | None
    """Why no attempt could be simulated, with the remedy."""
    failures: pl.DataFrame
    """The tests that the draft's own solution fails."""
    mistakes: list[SimulatedMistake]
    """From simulated attempts, the likeliest first."""
    tests: pl.DataFrame
    """The tests to add, as rows of a course's `tests`."""
    examples: int
    """How many of those are the statement's examples, which a draft without tests starts from."""
    findings: Findings | None
    """What each of the others catches."""
    pasting: Pasting | None
    notes: list[str]

    @property
    def uncaught(self) -> list[SimulatedMistake]:
        return [mistake for mistake in self.mistakes if mistake.outcome == "uncaught"]

    def summary(self) -> Iterator[str]:
        """The page's main findings, a sentence each."""
        if self.level:
            expected, low, high = map(markup.chance, self.level)
            yield (
                f"Expect about {expected} of first submissions to pass, "
                f"likely between {low} and {high}."
            )
        if self.obstacle:
            yield self.obstacle
        elif self.findings:
            yield f"Simulated mistakes that no test catches: {len(self.uncaught)}."
            yield f"Tests to add: {self.tests.height}."
        yield from self.notes

    def html(self) -> str:
        """One self-contained page."""
        templates = templates_of("passcast.drafts", counted, *markup.FILTERS)
        assert templates.loader
        templates.loader = ChoiceLoader([templates.loader, PackageLoader("passcast.report")])
        return templates.get_template("draft.html").render(
            check=self, style=bundle(STYLES, "css"), verdict_words=markup.VERDICT_WORDS
        )

    def save(self, path: Path | str) -> None:
        PAGE.write(Path(path), self.html())
