"""Mistakes in the form of what a program prints."""

import re
from collections.abc import Iterator

from passcast.repairs.edits import new_token, substitution
from passcast.repairs.printing import printed_strings
from passcast.repairs.program import ParsedProgram
from passcast.simulation.sites import Site

SLIPS = [
    ("format-line-break", r"\\n(?=.$)", ""),
    ("format-extra-break", r"(?<!\\n)(?=.$)", r"\\n"),
    ("format-spacing", r"(?<=\S) |\\t", "  "),
    ("format-number", r"(?<=[%:])\d*\.\d+(?=f)|(?<=[%:])0\d(?=d)", ""),
    ("format-wording", r"(?<![%\\{\w])[A-Za-z](?=[A-Za-z]{2})", "x"),
    ("format-prompt", r"(?<=^[\"'])", "Result: "),
]
"""A mistake's key, and what it replaces with what in a string that is printed, quotes and all."""


def output_sites(program: ParsedProgram) -> Iterator[Site]:
    for _, leaf, text in printed_strings(program):
        for key, old, new in SLIPS:
            if (wrong := re.sub(old, new, text, count=1)) != text:
                yield Site(key, substitution(program, leaf, new_token(wrong)))
