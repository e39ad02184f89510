"""From what a program did to its verdict. This happens outside the sandbox."""

from functools import lru_cache

from passcast.grading.languages.interface import Language
from passcast.grading.sandbox.processes import Run
from passcast.grading.values import read_value, same_value
from passcast.terms import Verdict

KEPT_CHARACTERS = 2000  # of an output or a message


def judge(
    run: Run, expected: str, language: Language | None
) -> tuple[Verdict, str | None, str | None]:
    """Verdict, actual and message. With a language the output is one of its values, else text."""
    actual = run.output.decode(errors="replace")
    if run.failure:
        return run.failure, _clip(actual) or None, _clip(run.message) or None
    comparable = len(actual) < 20 * len(expected) + 1000  # else it is not worth taking apart
    if language:
        right = actual == expected or (comparable and _same_literal(actual, expected, language))
    else:
        right = same_output(actual, expected)
    if right:
        return "pass", None, None
    invisible = not language and comparable and actual.split() == expected.split()
    return "wrong", _clip(actual), "Only white space differs." if invisible else None


def same_output(actual: str, expected: str) -> bool:
    actual, expected = actual.replace("\r\n", "\n"), expected.replace("\r\n", "\n")
    return actual in (expected, expected + "\n")


@lru_cache(maxsize=4096)
def _same_literal(actual: str, expected: str, language: Language) -> bool:
    return same_value(*(read_value(language.as_python(text)) for text in (actual, expected)))


def _clip(text: str) -> str:
    """Both ends of a long text: a compiler starts with the cause, and a crash ends with it."""
    half = KEPT_CHARACTERS // 2
    return text if len(text) <= KEPT_CHARACTERS else f"{text[:half]}\n[...]\n{text[-half:]}"
