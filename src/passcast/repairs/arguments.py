"""A test's input as Python values, whatever its language."""

import ast
import re
from collections.abc import Mapping

from passcast.repairs.inputs import is_number

MOST_TYPED_NUMBERS = 4
_STRING_OR_TYPE = re.compile(
    r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\b(true|false)\b|([{}])"""
    r"|new \w+\s*(?:\[\s*0?\s*\]\s*)+"
)


def typed_numbers(given: Mapping[str, str]) -> dict[str, list[object]]:
    """The numbers of each standard input, if every one holds the same few of them and no more."""
    words = {test: text.split() for test, text in given.items()}
    counts = {len(own) for own in words.values()}
    are_numbers = all(is_number(word) for own in words.values() for word in own)
    if len(counts) != 1 or max(counts) > MOST_TYPED_NUMBERS or not are_numbers:
        return {}
    return {test: [float(word) for word in own] for test, own in words.items()}


def called_with(text: str, entry: str | None, is_python: bool) -> tuple[str | None, list[object]]:
    """The function that a test calls, and its arguments. One that is no plain value is None."""

    def in_python(match: re.Match[str]) -> str:
        string, truth, brace = match.groups()
        if brace:
            return "[" if brace == "{" else "]"
        return string or (truth or "").title() or ("[]" if "[0]" in match[0] else "")

    text = text if is_python else _STRING_OR_TYPE.sub(in_python, text)
    try:
        call = ast.parse(f"{entry}({text})" if entry else text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None, []
    if not isinstance(call, ast.Call):
        return None, []
    return ast.unparse(call.func).rpartition(".")[2], list(map(_value, call.args))


def _value(argument: ast.expr) -> object:
    try:
        return ast.literal_eval(argument)
    except (ValueError, TypeError):
        return None
