"""Programs that are right for the usual input, and assume that there is no other.

A solution often needs no line for an empty, short or negative input, so that none can be taken out.
"""

from collections.abc import Iterator

from passcast.repairs import Change
from passcast.repairs.changes import tokens_of
from passcast.repairs.diff import is_docstring
from passcast.repairs.edits import Splice, make_edit, new_token, replacement
from passcast.repairs.program import Node, ParsedProgram
from passcast.repairs.signs import parameters_of
from passcast.simulation.patterns import pattern_sites
from passcast.simulation.sites import Site, new_statement

OF_STRINGS, OF_LISTS = ("empty-string", "short-string"), ("empty-list", "one-item")
"""The mistakes of counting on one item, and on two."""
SEQUENCES = {
    "java": [
        ("{}.length()", OF_STRINGS, "char firstItem = {}.charAt({})"),
        ("{}.length", OF_LISTS, "Object firstItem = {}[{}]"),
        ("{}.size()", OF_LISTS, "Object firstItem = {}.get({})"),
    ],
    "python": [
        (use, OF_LISTS, "first_item = list({})[{}]")
        for use in ("len({})", "in {}", "enumerate({})", "sorted({})")
    ],
}
"""A use that shows a parameter to be a sequence, its mistakes, and how to read one of its items."""
BY_HAND = [
    ("$a.substring(0, $b.length()).equals($b)", "$a.startsWith($b)"),
    ("$a.substring($a.length() - $b.length()).equals($b)", "$a.endsWith($b)"),
]
"""What a beginner writes for a method of Java's strings. It crashes where the string is short."""
EXTREMES = ("min", "max", "small", "large", "big", "low", "high", "best")
"""Parts of the name of a variable that keeps the best value so far."""


def assumption_sites(program: ParsedProgram) -> Iterator[Site]:
    for function in program.functions.values():
        if (body := function.child("body")) and body.statements:
            yield from _reads_items(program, function, body)
    changes = [("position-out-of-range", Change(*pair, program.language)) for pair in BY_HAND]
    yield from pattern_sites(program, changes)
    yield from _starts_at_zero(program)


def _reads_items(program: ParsedProgram, function: Node, body: Node) -> Iterator[Site]:
    """The function looks at a parameter's first item, or its second, without checking for one."""
    start = next((s.first for s in body.statements if not is_docstring(s)), body.last - 1)
    symbols = program.symbols_of(body)
    for name in [token.text for token in parameters_of(program, function)]:
        for use, keys, reading in SEQUENCES.get(program.language, []):
            if "".join(t.symbol for t in tokens_of(use.format(name), program.language)) in symbols:
                for index, key in enumerate(keys):
                    new = new_statement(program, reading.format(name, index))
                    yield Site(key, make_edit(program, body, Splice(start, start, new)))
                break


def _starts_at_zero(program: ParsedProgram) -> Iterator[Site]:
    """The search for the largest or the smallest value starts from 0, and not from the data."""
    for node in program.nodes:
        if node.role in ("value", "right") and program.symbols[node.first - 1] == "=":
            variable = program.tokens[node.first - 2]
            first = next((t for t in program.tokens if t.variable == variable.variable), None)
            if variable is first and any(part in variable.text.lower() for part in EXTREMES):
                zero = [new_token("0", " ")]
                yield Site("initial-value", replacement(program, node, node.first, node.last, zero))
