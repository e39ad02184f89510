"""Faults in a program's flow of control that can be seen in its symbols alone."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from passcast.repairs.program import CLOSE, OPEN, START, symbol_of

_IF, _ELIF, _ELSE, _VOID = map(symbol_of, ["if", "elif", "else", "void"])
_JUMPS = set(map(symbol_of, ["return", "break", "continue", "throw", "raise"]))
_CONTROL = {*_JUMPS, _IF, *map(symbol_of, ["for", "while", "do", "switch", "try"])}
_LAYOUT = re.compile(f"[{START}{OPEN}{CLOSE}]")


class FlowFaults(NamedTuple):
    unreachable: int
    """How many statements come straight after one that always jumps away."""
    missing_returns: int
    """How many functions that declare a result can reach their end, as far as `if` tells."""


@dataclass(slots=True)
class _Statement:
    first: int = 0
    keyword: str = ""
    has_else: bool = False
    branches_jump: bool = True

    @property
    def jumps(self) -> bool:
        is_whole_if = self.keyword == _IF and self.has_else
        return self.keyword in _JUMPS or (is_whole_if and self.branches_jump)


def flow_faults(symbols: str) -> FlowFaults:
    unreachable = missing_returns = 0
    latest = [_Statement()]  # of each block that is open
    for match in _LAYOUT.finditer(symbols):
        sign, place = match[0], match.start()
        if sign == OPEN:
            latest[-1].has_else |= symbols[place - 1] == _ELSE
            latest.append(_Statement(place))
        elif sign == START and (keyword := symbols[place + 1 : place + 2]) in (_ELIF, _ELSE):
            latest[-1].has_else = keyword == _ELSE  # in Python, a clause is a statement of its own
        elif sign == START:
            unreachable += latest[-1].jumps
            latest[-1] = _Statement(place, keyword)
        elif len(latest) > 1:
            jumps, holder = latest.pop().jumps, latest[-1]
            holder.branches_jump &= jumps
            if not jumps and holder.keyword not in _CONTROL:
                header = symbols[holder.first : symbols.index(OPEN, holder.first)]
                missing_returns += header.endswith(")") and _VOID not in header.partition("(")[0]
    return FlowFaults(unreachable, missing_returns)
