"""Signs: code that shows a mistake by itself, whatever else the repair has to change.

Each function yields the nodes that show one mistake of the catalogue. A sign counts only where the
repair removes it and passing programs seldom have it, so it need not be wrong in every problem.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from operator import eq, ge, gt, le, lt, ne

from passcast.repairs.changes import prints
from passcast.repairs.inputs import is_number
from passcast.repairs.program import FUNCTIONS, LOOPS, Node, ParsedProgram, Token

CALLS = {"call", "method_invocation", "call_expression"}
ASSIGNMENTS = {"assignment", "assignment_expression"}
SETTINGS = {*ASSIGNMENTS, "augmented_assignment", "variable_declarator", "init_declarator"}
RETURN_A_COPY = {
    *("toLowerCase", "toUpperCase", "substring", "trim", "concat", "replace", "replaceAll"),
    *("lower", "upper", "strip", "sorted", "reversed"),
}
CHANGE_IN_PLACE = {"sort", "reverse", "append", "extend", "insert", "remove"}
"""Python's methods of lists that return `None`."""
TAKE_FROM_A_STRING = {"substring", "charAt", "startsWith", "endsWith", "startswith", "endswith"}
SEARCH_A_STRING = {
    *("indexOf", "lastIndexOf", "contains", "split", "matches", "replace", "replaceAll"),
    *("find", "rfind", "index", "count", "in"),
}
_TRUTHS = {"true", "false", "True", "False"}
_COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}

Sign = Callable[[ParsedProgram], Iterator[Node]]


def signs_in(program: ParsedProgram) -> dict[str, list[Node]]:
    """By the key of its mistake, each sign that the program has."""
    found = {key: list(sign(program)) for key, sign in SIGNS.items()}
    return {key: nodes for key, nodes in found.items() if nodes and not program.broken}


def parameters_of(program: ParsedProgram, function: Node) -> list[Token]:
    body = function.child("body")
    heading = program.tokens[function.first : body.first if body else function.first]
    return [token for token in heading if token.declares and token.variable and token.variable[0]]


# ---- Loops ----


def _returns_in_first_turn(program: ParsedProgram) -> Iterator[Node]:
    for loop, body in _loops(program):
        if "continue" not in _words(program, body) and _always(body, _is_return):
            yield [s for s in loop.walk() if _is_return(s)][-1]


def _decides_on_one_item(answer: str) -> Sign:
    """The loop can make this truth value the function's answer, and never the other."""

    def sign(program: ParsedProgram) -> Iterator[Node]:
        returned = {_value_of(program, node) for node in program.nodes if _is_return(node)}
        for _, body in _loops(program):
            answers = [
                node
                for node in body.walk()
                if _is_return(node)
                or (node.kind in ASSIGNMENTS and _target(program, node) in returned)
            ]
            values = {_value_of(program, node) for node in answers} - returned.difference(_TRUTHS)
            has_both = {name.lower() for name in program.names} >= {"true", "false"}
            if has_both and {value.lower() for value in values} == {answer}:
                yield from answers

    return sign


def _never_resets_total(program: ParsedProgram) -> Iterator[Node]:
    """An inner loop adds to a total, which the outer loop compares but never sets."""
    for _, body in _loops(program):
        setting = [node for node in body.walk() if node.kind in SETTINGS]
        compared = {
            word
            for node in body.walk()
            if node.role == "condition" and node.parent and node.parent.kind == "if_statement"
            for word in _words(program, node)
        }
        for name in compared:
            own = [node for node in setting if _target(program, node) == name]
            if all(_adds_up(program, n) and n.enclosing(*LOOPS) is not body.parent for n in own):
                yield from own


def _keeps_only_last_turn(program: ParsedProgram) -> Iterator[Node]:
    """Every turn sets a variable that no turn reads."""
    for loop, body in _loops(program):
        words = _words(program, loop)
        if {"return", "break"}.intersection(words):
            continue
        settings: dict[str, list[Node]] = {}
        for node in body.walk():
            if node.kind in ASSIGNMENTS and _words(program, node)[1] == "=":
                settings.setdefault(_target(program, node), []).append(node)
        later = {token.text for token in program.tokens[loop.last :]}
        for name, own in settings.items():
            is_read_after_only = name in later and words.count(name) == len(own)
            if is_read_after_only and _always(body, own.__contains__):
                yield from own


def _changes_looped_list(program: ParsedProgram) -> Iterator[Node]:
    for loop, body in _loops(program):
        if (items := loop.child("right")) and items.kind == "identifier":
            for call, name in _calls(program, body):
                is_on_items = _words(program, call)[:3] == [program.text(items), ".", name]
                if is_on_items and name in ("remove", "pop", "insert", "append"):
                    yield call


def _has_no_loop(program: ParsedProgram) -> Iterator[Node]:
    if not _repeats(program):
        yield from _headings(program)[:1]


def _looks_at_fixed_places(program: ParsedProgram) -> Iterator[Node]:
    if not _repeats(program) and program.names.isdisjoint(SEARCH_A_STRING):
        yield from (c for c, name in _calls(program, program.root) if name in TAKE_FROM_A_STRING)


# ---- Conditions ----


def _compares_strings_as_objects(program: ParsedProgram) -> Iterator[Node]:
    if program.language != "java":
        return
    tokens = program.tokens
    strings = {t.text for t in tokens if t.declares and tokens[t.index - 1].text == "String"}
    copies = {call for call, name in _calls(program, program.root) if name in RETURN_A_COPY}
    for node in program.nodes:
        if len(node.children) == 3 and program.text(node.children[1]) in ("==", "!="):
            sides = node.children[::2]
            texts = [program.text(side) for side in sides]
            is_text = copies.intersection(sides) or strings.intersection(texts)
            if is_text and not {"null", '""'}.intersection(texts):
                yield node


def _assigns_in_condition(program: ParsedProgram) -> Iterator[Node]:
    for node in program.nodes:
        is_plain = node.kind in ASSIGNMENTS and "(" not in _words(program, node)
        if is_plain and any(part.role == "condition" for part in node.ancestors()):
            yield node


def _joins_comparisons_wrongly(program: ParsedProgram) -> Iterator[Node]:
    """As in `n < 1 && n > 10`, which never holds, and `n != 1 || n != 2`, which always does."""
    for node in program.nodes:
        joint = program.text(node.children[1]) if len(node.children) == 3 else None
        if joint not in ("&&", "and", "||", "or"):
            continue
        parts = [_words(program, part) for part in _joined(program, node, joint)]
        limits = [p for p in parts if len(p) == 3 and p[1] in _COMPARISONS and is_number(p[2])]
        for pair in combinations(limits, 2):
            values = [float(limit) + step for _, _, limit in pair for step in (-0.5, 0, 0.5)]
            join = all if joint in ("&&", "and") else any
            outcomes = {join(_COMPARISONS[s](x, float(n)) for _, s, n in pair) for x in values}
            if pair[0][0] == pair[1][0] and len(outcomes) == 1:
                yield node


def ends_heading_with_semicolon(program: ParsedProgram) -> Iterator[Node]:
    for node in program.nodes:
        body = node.child("consequence") or (node.kind in LOOPS and node.child("body"))
        if body and _words(program, body) == [";"]:
            yield body


# ---- Functions and their results ----


def _ignores_parameter(program: ParsedProgram) -> Iterator[Node]:
    for name, function in program.functions.items():
        if name in program.fixed - {"main"} and (body := function.child("body")):
            used = {*_words(program, body), "self"}
            unused = [t for t in parameters_of(program, function) if t.text not in used]
            yield from (program.leaves[token.index] for token in unused)


def _never_calls_helper(program: ParsedProgram) -> Iterator[Node]:
    words = _words(program, program.root)
    if program.language != "python" and program.fixed.isdisjoint(program.functions):
        return  # what is missing is the function that would call it
    for name, heading in zip(program.functions, _headings(program), strict=True):
        is_tested = name in program.fixed and (name, program.language) != ("main", "python")
        if not is_tested and name[:2] != "__" and words.count(name) == 1:
            yield heading


def _prints_without_returning(program: ParsedProgram) -> Iterator[Node]:
    for name, function in program.functions.items():
        if name in program.fixed - {"main"} and "return" not in _words(program, function):
            yield from (call for call, _ in _calls(program, function) if prints(program, call))


def _never_returns(program: ParsedProgram) -> Iterator[Node]:
    """C and C++ may compile a function that has a type for its result, but no `return`."""
    for (name, function), heading in zip(
        program.functions.items(), _headings(program), strict=True
    ):
        result = function.child("type")
        has_result = result and program.text(result) != "void" and name != "main"
        if has_result and "return" not in _words(program, function):
            yield heading


def _discards_result(program: ParsedProgram) -> Iterator[Node]:
    pure = RETURN_A_COPY | {n for n, f in program.functions.items() if _only_computes(program, f)}
    for call, name in _calls(program, program.root):
        if name in pure and call.parent and call.parent.kind == "expression_statement":
            yield call


def _uses_none_as_result(program: ParsedProgram) -> Iterator[Node]:
    for call, name in _calls(program, program.root) if program.language == "python" else ():
        is_used = call.parent and call.parent.kind in ("assignment", "return_statement")
        if name in CHANGE_IN_PLACE and is_used and "." in _words(program, call):
            yield call


SIGNS: dict[str, Sign] = {
    "assignment-in-condition": _assigns_in_condition,
    "stray-semicolon": ends_heading_with_semicolon,
    "string-equality": _compares_strings_as_objects,
    "and-or": _joins_comparisons_wrongly,
    "prints-result": _prints_without_returning,
    "missing-return": _never_returns,
    "returns-in-place-result": _uses_none_as_result,
    "result-thrown-away": _discards_result,
    "returns-in-loop": _returns_in_first_turn,
    "last-turn-only": _keeps_only_last_turn,
    "total-not-reset": _never_resets_total,
    "changes-list-in-loop": _changes_looped_list,
    "one-for-all": _decides_on_one_item("true"),
    "all-for-one": _decides_on_one_item("false"),
    "unused-helper": _never_calls_helper,
    "unused-parameter": _ignores_parameter,
    "only-at-the-ends": _looks_at_fixed_places,
    "missing-loop": _has_no_loop,
}
"""The most telling first."""


def _words(program: ParsedProgram, node: Node) -> list[str]:
    return [token.text for token in program.tokens[node.first : node.last] if token.text]


def _target(program: ParsedProgram, assignment: Node) -> str:
    return program.text(assignment.children[0])


def _value_of(program: ParsedProgram, node: Node) -> str:
    """What is returned or assigned, without brackets and spaces."""
    words = _words(program, node)[1 if _is_return(node) else 2 :]
    return "".join(word for word in words if word not in "();")


def _adds_up(program: ParsedProgram, assignment: Node) -> bool:
    name, *rest = _words(program, assignment)
    return rest[:1] == ["+="] or rest[:3] == ["=", name, "+"]


def _loops(program: ParsedProgram) -> Iterator[tuple[Node, Node]]:
    """Each loop, and its body."""
    for node in program.nodes:
        if node.kind in LOOPS and (body := node.child("body")):
            yield node, body


def _calls(program: ParsedProgram, within: Node) -> Iterator[tuple[Node, str]]:
    """Each call, and the name of its function or method."""
    for node in within.walk():
        if node.kind in CALLS and (arguments := node.child("arguments")):
            yield node, program.tokens[arguments.first - 1].text


def _headings(program: ParsedProgram) -> list[Node]:
    """The first token of each function."""
    return [program.leaves[function.first] for function in program.functions.values()]


def _only_computes(program: ParsedProgram, function: Node) -> bool:
    """Whether it returns a value, and has no call, item or member through which to do more."""
    body = function.child("body")
    if (
        body is None
        or any(_calls(program, body))
        or {"[", ".", "*", "<<"} & {*_words(program, body)}
    ):
        return False
    return any(_is_return(node) and _value_of(program, node) for node in body.walk())


def _repeats(program: ParsedProgram) -> bool:
    """Whether the program has a loop, or a function that calls itself."""
    return not program.names.isdisjoint(("for", "while")) or any(
        _words(program, function).count(name) > 1 for name, function in program.functions.items()
    )


def _is_return(node: Node) -> bool:
    return node.kind == "return_statement"


def _always(block: Node, is_wanted: Callable[[Node], bool]) -> bool:
    """Whether every path through the block meets a wanted statement."""
    for statement in block.statements:
        inner = statement.inner
        if inner.kind == "if_statement":
            parts = list(_clauses(inner))
            has_else = any(part.kind == "else" for part in parts)
            branches = [part for part in parts if part.kind == "block"]
            if has_else and all(_always(branch, is_wanted) for branch in branches):
                return True
        elif inner.kind not in FUNCTIONS and any(map(is_wanted, (inner, *inner.children))):
            return True
    return False


def _clauses(node: Node) -> Iterator[Node]:
    """The keywords and bodies of an `if`, with those of its `elif` and `else`."""
    for child in node.children:
        if child.kind == "block" or not child.children:
            yield child
        elif child.role != "condition":
            yield from _clauses(child)


def _joined(program: ParsedProgram, node: Node, joint: str) -> Iterator[Node]:
    """The parts of a condition between which this operator stands, without their brackets."""
    if node.kind == "parenthesized_expression":
        yield from _joined(program, node.children[1], joint)
    elif len(node.children) == 3 and program.text(node.children[1]) == joint:
        for side in node.children[::2]:
            yield from _joined(program, side, joint)
    else:
        yield node
