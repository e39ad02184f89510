"""The product's closed vocabularies. Light enough for the command line to import at start."""

from typing import Literal, get_args

Verdict = Literal["pass", "wrong", "error", "timeout", "memory", "compile_error"]
Target = Literal["first", "solved"]
Horizon = Literal["step", "assignment"]
Split = Literal["student", "problem", "time"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
