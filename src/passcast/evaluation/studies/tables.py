"""What a study's tables say, in plain text. `outputs` gives them a format."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from passcast.evaluation.studies.study import EQUAL_TERMS, Study, StudyCourse

HEADINGS = {
    "auc": "AUC",
    "within_item_auc": "Within-item AUC",
    "problem_auc": "Problem AUC",
    "problem_within_item_auc": "Within-problem AUC",
    "f1": "F1",
    "codebleu": "CodeBLEU",
}
LOWER_IS_BETTER = {"log_loss", "problem_log_loss", "calibration_error"}
REPEATS = "†"
REPEATS_NOTE = (
    f"{REPEATS} gives each test the probability of its whole problem, "
    "which counts against it in the scores of single tests."
)

Line = dict[str, Any]
"""A row of the scores."""


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str


@dataclass(frozen=True)
class Tables:
    scores: pl.DataFrame
    study: Study
    courses: dict[str, Any]
    """For each course's title, what the run recorded of it and of its `methods`."""

    def __iter__(self) -> Iterator[Table]:
        overviews = [self._all_courses(), self._best_others()] if len(self.courses) > 1 else []
        yield from (table for table in overviews if table.rows)
        yield from map(self._of_course, self.study.course)

    def caption(self) -> str:
        """What holds for all the tables."""
        study = self.study
        sentences = [
            "Brackets hold 95% intervals from resampling students. Differences are paired."
        ]
        if study.seeds > 1:
            sentences.append(f"Each figure is the mean over {study.seeds} seeds.")
        if study.tuned:
            budget = len(study.candidates_of(study.tuned[0]))
            names = ", ".join(method.title for method in study.tuned)
            sentences.append(f"These were each tuned among {budget} settings: {names}.")
            if len(study.tuned) < len(study.method):
                sentences.append("The others were not tuned.")
        return " ".join([*sentences, *self._equal_terms_notes()])

    def _equal_terms_notes(self) -> Iterator[str]:
        takes_inputs = {
            title.removesuffix(EQUAL_TERMS): "extra_inputs" in method["settings_by_fold"][0]
            for course in self.courses.values()
            for title, method in course["methods"].items()
            if title.endswith(EQUAL_TERMS)
        }
        if takes_inputs:
            yield "On equal terms, a method has auto's inputs and forecasts each test."
        if without := [title for title, takes in takes_inputs.items() if not takes]:
            yield f"These cannot take those inputs: {', '.join(without)}."

    def _all_courses(self) -> Table:
        """The first metric, for every method and course."""
        metric = self.study.metrics[0]
        lines = self._lines(metric)

        def cell(method: str, course: str) -> str:
            line = lines.get((method, course))
            return _figure(line, "value") + self._mark(method, course) if line else ""

        titles = (m.title + ending for m in self.study.method for ending in ("", EQUAL_TERMS))
        rows = [[title, *(cell(title, course) for course in self.courses)] for title in titles]
        rows = [row for row in rows if any(row[1:])]
        notes = ["Each course's own table says what was scored."]
        if any("" in row for row in rows):
            has_equal_terms = any(row[0].endswith(EQUAL_TERMS) for row in rows)
            unless = ", unless equal terms change nothing there" if has_equal_terms else ""
            notes.append(f"An empty cell was not run{unless}.")
        if any(text.endswith(REPEATS) for row in rows for text in row[1:]):
            notes.append(REPEATS_NOTE)
        return Table(_heading(metric), ["Method", *self.courses], rows, " ".join(notes))

    def _best_others(self) -> Table:
        """For each course, the best method other than the reference."""
        metric, reference = self.study.metrics[0], self.study.reference_title
        best_of = min if metric in LOWER_IS_BETTER else max
        others = [line for line in self._lines(metric).values() if line["method"] != reference]
        rows = []
        for course in self.courses:
            if rivals := [line for line in others if line["course"] == course]:
                best = best_of(rivals, key=lambda line: line["value"])
                rows.append([course, best["method"], _figure(best, "value"), _difference(best)])
        return Table(
            f"The best method other than {reference}",
            ["Course", "Method", _heading(metric), f"Difference from {reference}"],
            rows,
            "The best is chosen among those that ran on the course, by these very scores, "
            "which favours it a little.",
        )

    def _of_course(self, entry: StudyCourse) -> Table:
        """The first metric has its interval and its difference from the reference."""
        study, course = self.study, self.courses[entry.title]
        first, *others = (self._lines(metric) for metric in study.metrics)
        headings = [_heading(metric) for metric in study.metrics]
        has_seeds = study.seeds > 1
        header = ["Method", headings[0], f"Difference from {study.reference_title}"]
        header += ["SD over seeds"] * has_seeds + headings[1:]
        rows = []
        for method in course["methods"]:
            key = method, entry.title
            main = first.get(key, {})
            rows.append(
                [
                    method + self._mark(*key),
                    _figure(main, "value", "low", "high"),
                    "" if method == study.reference_title else _difference(main),
                    *[_figure(main, "seed_sd")] * has_seeds,
                    *(_figure(lines.get(key, {}), "value") for lines in others),
                ]
            )
        notes = list(_what_was_scored(entry, course))
        if any(self._mark(method, entry.title) for method in course["methods"]):
            notes.append(REPEATS_NOTE)
        return Table(entry.title, header, rows, " ".join(notes))

    def _lines(self, metric: str) -> dict[tuple[str, str], Line]:
        """By method and course, where the metric is defined."""
        defined = self.scores.filter(metric=metric).drop_nulls("value")
        return defined.rows_by_key(["method", "course"], named=True, include_key=True, unique=True)

    def _mark(self, method: str, course: str) -> str:
        return REPEATS if self.courses[course]["methods"][method]["repeats_for_tests"] else ""


def _what_was_scored(entry: StudyCourse, course: dict[str, Any]) -> Iterator[str]:
    if entry.split == "time" or entry.holdout:
        folds = f"with {100 * (entry.holdout or 1 / entry.folds):.3g}% held out"
    elif course["folds"] < entry.folds:
        folds = f"on {course['folds']} of {entry.folds} folds"
    else:
        folds = f"in {entry.folds} folds"
    yield f"The target is '{entry.target}', and the split is by {entry.split}, {folds}."
    if entry.horizon == "assignment":
        yield "A forecast sees only the steps before its assignment."
    if entry.students:
        yield f"The course is cut to a sample of {course['students']:,} students."
    if entry.without_verdicts:
        yield f"Submissions with the verdict {' or '.join(entry.without_verdicts)} are left out."
    rows = f"{course['scored_rows']:,} {'test results' if course['per_test'] else 'steps'}"
    yield f"The scores are of {rows} from {course['scored_students']:,} students."


def _heading(metric: str) -> str:
    return HEADINGS.get(metric, metric.replace("_", " ").capitalize())


def _figure(line: Line, *names: str, sign: str = "") -> str:
    """A figure, and its interval if that is named and defined."""
    texts = [f"{line[name]:{sign}.3f}" for name in names if line.get(name) is not None]
    return "{} [{}, {}]".format(*texts) if len(texts) == 3 else "".join(texts[:1])


def _difference(line: Line) -> str:
    return _figure(line, "difference", "difference_low", "difference_high", sign="+")
