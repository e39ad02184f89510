"""Symptoms: what the record says of a failure, where no program can be run to find its cause."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from passcast.course import Course
from passcast.course.test_names import with_labels

LONGEST_QUOTE = 120
ENDINGS = {
    "compile_error": "does not compile",
    "timeout": "runs out of time",
    "memory": "runs out of memory",
    "error": "crashes",
}
ADVICE = {
    r"IndexError|IndexOutOfBounds": (
        "The program reads past the end of a list, array or string. "
        "Check the first and last index, and what happens when it is empty."
    ),
    r"ZeroDivisionError|/ by zero": "The program divides by zero. Find the input that leads there.",
    r"RecursionError|StackOverflowError": (
        "The recursion does not end. Check that every call comes closer to the base case."
    ),
    r"KeyError": "The program looks up a key that is not in the dictionary yet.",
    r"NameError|UnboundLocalError": (
        "A name is used before it has a value. Check its spelling, and that every path sets it."
    ),
    r"NullPointerException": "A variable is still null where it is used.",
    r"^None$|\bNone != ": (
        "A value is None. Check that every path through the function ends in a return."
    ),
    r"^compile_error$": "The program does not compile. Mend the first error, and then try again.",
    r"^timeout$": "The program runs too long. Check that every loop comes closer to its end.",
    r"^memory$": "The program uses too much memory. Look for something that grows without end.",
}
"""By a pattern in a failed test's verdict, output or message."""

_EXCEPTION = re.compile(r"\b(?!Assertion|Comparison)([A-Z]\w*(?:Error|Exception))\b")
_ASSERTION = re.compile(r"(?:Assertion\w*|ComparisonFailure|Test Failed): *(.+)")


class Symptom(NamedTuple):
    heading: str
    kind: str
    """The heading without a test's name or anything that a program printed."""


def with_symptoms(course: Course, attempts: pl.DataFrame) -> pl.DataFrame:
    """Failing attempts with the key, heading, kind and category of their first failed test.

    Each gets the most exact description that fits another student's failure too. One that has no
    results, or neither code nor a message, is left out: the forecast tables say as much of it.
    """
    failures = course.results.filter(pl.col("verdict") != "pass").select(
        "submission", "test", "actual", "message", how_it_failed="verdict"
    )
    labels = with_labels(course.tests.select("problem", "test"))
    rows = (
        attempts.join(failures, on="submission", maintain_order="left_right")
        .unique("submission", keep="first", maintain_order=True)
        .filter(pl.coalesce("code", "actual", "message").is_not_null())
        .join(labels, on=["problem", "test"], how="left", maintain_order="left")
    )
    choices = [(row["problem"], _descriptions(row)) for row in rows.iter_rows(named=True)]
    counts = Counter((problem, symptom) for problem, own in choices for symptom in own)
    chosen = [
        next((symptom for symptom in own if counts[problem, symptom] > 1), own[-1])
        for problem, own in choices
    ]
    symptoms = pl.DataFrame(chosen, dict.fromkeys(Symptom._fields, pl.String), orient="row")
    return (
        rows.drop("label")
        .hstack(symptoms)
        .with_columns(key="symptom: " + pl.col("heading"), category=pl.lit("symptom"), bugs=1)
    )


def advice_on(verdict: str, failures: list[dict[str, Any]]) -> str | None:
    """General advice that follows from a program's verdict and its failed tests' results."""
    said = [verdict] if verdict == "compile_error" else []
    for failure in failures:
        said += filter(None, [failure["verdict"], failure["actual"], failure["message"]])
    for text in said:
        for pattern, advice in ADVICE.items():
            if re.search(pattern, text, re.MULTILINE):
                return advice
    return None


def _descriptions(failure: Mapping[str, Any]) -> list[Symptom]:
    """The most exact first."""
    message, verdict = failure["message"] or "", failure["how_it_failed"]
    assertion, exceptions = _ASSERTION.search(message), _EXCEPTION.findall(message)
    if exceptions and (verdict != "wrong" or not assertion):
        stops = f"stops with `{exceptions[-1]}`"
        return [Symptom(stops, stops)]
    if verdict != "wrong":
        return [Symptom(ENDINGS[verdict], ENDINGS[verdict])]
    fails = f"fails `{_quotable(failure['label'])}`"
    if failure["actual"]:
        exact = f"{fails} by giving `{_quotable(failure['actual'])}`"
    elif message.strip():
        exact = f"{fails} with the message `{_quotable(assertion[1] if assertion else message)}`"
    else:
        return [Symptom(fails, "fails the same test")]
    return [
        Symptom(exact, "fails the same test in the same way"),
        Symptom(f"{fails}, each with another result", "fails the same test in various ways"),
    ]


def _quotable(text: str) -> str:
    words = " ".join(text.replace("`", "'").split())
    return words if len(words) <= LONGEST_QUOTE else f"{words[:LONGEST_QUOTE]}…"
