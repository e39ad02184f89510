"""Telling when two expressions differ only in how they are spelled."""

from passcast.repairs.program import Node, symbol_of

_TRUE, _FALSE = ({symbol_of(word), symbol_of(word.title())} for word in ("true", "false"))
_NOT = {"!", symbol_of("not")}
_EQUAL, _UNEQUAL = symbol_of("=="), symbol_of("!=")
_MIRRORED = {">": "<", symbol_of(">="): symbol_of("<=")}
_AUGMENTED = {symbol_of(f"{sign}="): sign for sign in "+-*/"}
_STEPS = {symbol_of("++"): "+", symbol_of("--"): "-"}
_RANGE = symbol_of("range")


class Meanings(dict[Node, str]):
    """For a node of one program, a text that is the same for its other usual spellings.

    Those are: more brackets, `x == true`, a comparison turned round, `x += 1` or `x++` for
    `x = x + 1`, and `range(0, n)`.
    """

    def __init__(self, symbols: str) -> None:
        self.symbols = symbols

    def __missing__(self, node: Node) -> str:
        self[node] = meaning = self._of(node) if node.children else self.symbols[node.first]
        return meaning

    def _of(self, node: Node) -> str:
        parts = [self[child] for child in node.children]
        if node.kind == "parenthesized_expression" and len(parts) == 3:
            return parts[1]
        if len(parts) == 3:
            left, sign, right = parts
            if sign == _EQUAL and right in _TRUE:
                return left
            if sign == _EQUAL and right in _FALSE:
                return f"(!{left})"
            if sign in (_EQUAL, _UNEQUAL):
                parts = [min(left, right), sign, max(left, right)]
            elif sign in _MIRRORED:
                parts = [right, _MIRRORED[sign], left]
            elif sign in _AUGMENTED:
                parts = [left, "=", f"({left}{_AUGMENTED[sign]}{right})"]
        elif len(parts) == 2:
            stands_alone = node.parent is not None and node.parent.kind.endswith("statement")
            step, name = sorted(parts, key=lambda part: part not in _STEPS)
            if step in _STEPS and stands_alone:
                parts = [name, "=", f"({name}{_STEPS[step]}1)"]
            elif parts[0] in _NOT:
                parts[0] = "!"
            elif parts[0] == _RANGE and node.children[1].kind == "argument_list":
                has_start = len(node.children[1].children) == 5
                parts[1] = parts[1].replace("((0,", "((", 1) if has_start else parts[1]
        return f"({''.join(parts)})"
