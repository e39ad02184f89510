"""Repairing students' own programs, and naming their mistakes. See docs/repairs.md.

- `program`, `edits` and `layout` hold a program as tokens, change it and write it out again.
- `changes`, `mutations`, `printing`, `donors` and `diff` make edits; `candidates` ranks them.
- `compiling` gets a program to compile, by its `diagnostics`, with `compile_fixes`, `typos` and
  `hoisting`.
- `search` looks for the smallest set of edits that passes, and `minimising` undoes what a set does
  not need, by the groups of `grouping`.
- `candidate_runs` skips the candidates that `scopes` and `flow` find faults in. `side_by_side` and
  `judge` run the others.
- `naming` turns that set into `findings`, and `lines` those into bugs, by the catalogue in
  `mistakes`. Its evidence is the edits (`shapes`, `descriptions`), the code (`signs`), and what the
  program does (`behaviour`) on kinds of input (`cases`, `arguments`).
- `repairer` does all this for one problem, and `pipeline` for a course.
"""

from passcast.repairs.changes import Change
from passcast.repairs.diagnostics import own_errors
from passcast.repairs.inputs import varied_inputs
from passcast.repairs.mistakes import UNNAMED, Mistake, read_mistakes
from passcast.repairs.pipeline import repair, repair_programs
from passcast.repairs.repairer import BUDGET, QUICK_BUDGET, Repairer
from passcast.repairs.results import Bug, Repair

__all__ = [
    "BUDGET",
    "QUICK_BUDGET",
    "UNNAMED",
    "Bug",
    "Change",
    "Mistake",
    "Repair",
    "Repairer",
    "own_errors",
    "read_mistakes",
    "repair",
    "repair_programs",
    "varied_inputs",
]
