"""Mistakes in the form of what a program prints."""

import re
from collections.abc import Callable, Iterator

from passcast.repairs.edits import new_token, substitution
from passcast.repairs.printing import printed_strings
from passcast.repairs.program import ParsedProgram
from passcast.simulation.sites import Site

SLIPS: list[tuple[str, str, str | Callable[[re.Match[str]], str]]] = [
    ("format-line-break", r"\\n(?=.$)", ""),
    ("format-extra-break", r"(?<!\\n)(?=.$)", r"\\n"),
    ("format-trailing-space", r"(?=\\n.$)", " "),
    ("format-tabs", r"\\t", " "),
    ("format-spacing", r"(?<=\S) ", "  "),
    ("format-number", r"(?<=[%:])\d*\.\d+(?=f)|(?<=[%:])0\d(?=d)", ""),
    (
        "format-wording",
        r"(?<![%\\{\w])[A-Za-z](?=[A-Za-z]{2})",
        lambda letter: letter[0].swapcase(),
    ),
    ("format-prompt", r"(?<=^[\"'])", "Result: "),
]
"""A mistake's key, and what it replaces with what in a string that is printed, quotes and all."""


def output_sites(program: ParsedProgram) -> Iterator[Site]:
    for _, leaf, text in printed_strings(program):
        for key, old, new in SLIPS:
            if (wrong := re.sub(old, new, text, count=1)) != text:
                yield Site(key, substitution(program, leaf, new_token(wrong)))
