"""What the edits to one statement do, where no change of the catalogue matches them."""

import builtins
import re
from collections.abc import Sequence

from passcast.repairs.changes import PRINTERS, Place, places_of
from passcast.repairs.diff import is_docstring
from passcast.repairs.edits import Edit
from passcast.repairs.inputs import is_number
from passcast.repairs.program import (
    CLOSE,
    FUNCTIONS,
    LOOPS,
    OPEN,
    START,
    Node,
    ParsedProgram,
    Token,
)

LONGEST_QUOTED = 6
"""The most tokens that a heading quotes."""
_AND, _OR = {"&&", "and"}, {"||", "or"}
_STEP_TO_OTHER_SIDE = {"<": 1, "<=": -1, ">": -1, ">=": 1}
_PLACES: dict[Place, str] = {
    "index": "an index",
    "loop": "a loop's condition or range",
    "loop-start": "the start of a loop",
    "loop-step": "a loop's step",
    "condition": "a condition",
    "return": "the value returned",
    "print": "what is printed",
}
_STATEMENTS = {
    **dict.fromkeys(["if", "elif"], "an `if`"),
    **dict.fromkeys(["for", "while", "do"], "a loop"),
    **{word: f"a `{word}`" for word in ("return", "break", "continue")},
    "else": "an `else`",
    "#include": "an `#include`",
    "import": "an `import`",
}
_PREAMBLE = re.compile("function|method|class|preproc|import|package|using|heading|pass")
_SPECIFIER = re.compile(r"%[-+ #0-9.]*[lhzL]*[a-zA-Z]|\{[^{}]*\}")
_FIELD = re.compile(r"\{([^{}:]+)")
_STRING = re.compile(r"""(?i)[fr]{0,2}(["'])(.*)\1""", re.DOTALL)
_SPACE = re.compile(r"\\[ntr]|\s")


def shape_of(program: ParsedProgram, edits: Sequence[Edit]) -> str | None:
    """The key of the built-in mistake that the edits mend, if their shape tells."""
    old, new = _sides(program, edits)
    node = edits[0].node
    old_words, new_words = _words(old), _words(new)
    if key := _output_format(program, edits, old, new):
        return key
    if len(old_words) == len(new_words) > 0:
        if len(old) == 1 and program.tokens[old[0].index - 2].text == "scanf":
            return "input-format"
        if all(f"f{one}" == two for one, two in zip(old_words, new_words, strict=True)):
            return "missing-f-prefix"
        names_function = any(program.symbols[t.index + 1 : t.index + 2] == "(" for t in old)
        if all(token.variable for token in (*old, *new)) and not names_function:
            if len(old) != 2 or old_words != new_words[::-1]:
                return "wrong-variable"
            between = [token.text for token in program.tokens[old[0].index + 1 : old[1].index]]
            is_compared = len(between) == 1 and between[0] in _STEP_TO_OTHER_SIDE
            return "comparison-reversed" if is_compared else "swapped-values"
        if all(_is_undefined(program, token) for token in old):
            return "undefined-name"
        if all(map(is_number, old_words + new_words)) and (key := _wrong_limit(program, old, new)):
            return key
    function = node.enclosing(*FUNCTIONS)
    is_name = function and node.enclosing("block") not in function.children and len(new_words) == 1
    if function and is_name and old_words == [program.function_name(function)]:
        return "function-name" if new_words[0] in program.fixed else None
    if not old_words:
        return _addition(program, edits, new)
    if not new_words and _joins(old_words, _AND | _OR):
        return "needless-check"
    if not new_words and "return" in old_words and node.enclosing(*LOOPS):
        is_branch = old_words[0] in ("else", "return")
        return "returns-in-loop" if is_branch else None
    declared = program.tokens[edits[0].first - 2]
    if declared.declares and program.tokens[edits[0].first - 1].text == "=" and len(old) <= 2:
        is_first = next(t for t in program.tokens if t.variable == declared.variable) is declared
        if is_first and not any(token.variable for token in old):
            return "initial-value"
    return None


def describe(program: ParsedProgram, edits: Sequence[Edit]) -> tuple[str, str]:
    """A heading that says what changes, and the same without the right code."""
    old, new = _sides(program, edits)
    if any(token.symbol == START for token in (*old, *new)):
        if not _words(old):
            kind = f"{_statement_name(new)} is missing"
        elif not _words(new):
            is_whole = len(edits[0].splices) == 1 and old[0].symbol == START
            kind = f"{_statement_name(old)} should not be there"
            kind = kind if is_whole else "a branch or a check should not be there"
        else:
            kind = f"{_statement_name(old)} must be replaced"
        return kind, kind
    place = _place_name(program, edits[0].node)
    heading = kind = f"{place} is wrong"
    is_short = sum(len(edit.splices) for edit in edits) == 1 and len(old + new) <= LONGEST_QUOTED
    if is_short and not any(token.variable or len(token.text) > 20 for token in (*old, *new)):
        if not old:
            heading = f"{place} lacks `{_quoted(new)}`"
        elif not new:
            heading = f"{place} should not have `{_quoted(old)}`"
        else:
            heading = f"{place} has `{_quoted(old)}` where it needs `{_quoted(new)}`"
    return heading, kind


def is_stub(program: ParsedProgram, node: Node) -> bool:
    """Whether a function, or each function of a program, computes nothing."""
    if node.parent is None:
        does_more = any(not _PREAMBLE.match(s.inner.kind) for s in node.statements)
        functions = program.functions.values()
        return not (does_more or program.broken) and all(is_stub(program, f) for f in functions)
    body = node.child("body")
    for statement in body.statements if body else ():
        words = [w for w in _words(program.tokens[statement.first : statement.last]) if w != ";"]
        is_constant = words[:1] == ["return"] and len([w for w in words if w not in "-([])"]) <= 2
        is_declaration = statement.inner.kind.endswith("declaration") and len(words) <= 4
        is_filler = words[:1] in (["pass"], ["..."], ["raise"], ["throw"], [])
        if not (is_constant or is_declaration or is_filler or is_docstring(statement)):
            return False
    return True


def _sides(program: ParsedProgram, edits: Sequence[Edit]) -> tuple[list[Token], list[Token]]:
    old = [token for edit in edits for token in edit.removed(program)]
    return old, [token for edit in edits for token in edit.added]


def _words(tokens: Sequence[Token]) -> list[str]:
    return [token.text for token in tokens if token.symbol not in (START, OPEN, CLOSE)]


def _quoted(tokens: Sequence[Token]) -> str:
    text = " ".join(_words(tokens))
    return text if '"' in text else re.sub(r" (?=[.,;()\[\]])|(?<=[.(\[]) ", "", text)


def _joins(words: Sequence[str], operators: set[str]) -> bool:
    """Whether the words are a further part of a condition."""
    inner = [word for word in words if word not in "()"]
    return bool(inner) and bool({inner[0], inner[-1]} & operators)


def _is_undefined(program: ParsedProgram, token: Token) -> bool:
    if program.language != "python" or token.variable:
        return False
    is_name = program.leaves[token.index].kind == "identifier"
    before, after = (
        program.symbols[index : index + 1] for index in (token.index - 1, token.index + 1)
    )
    is_imported = re.search(rf"\bimport\b.*(\*|\b{re.escape(token.text)}\b)", program.code)
    is_known = token.text in {*program.fixed, *program.functions} or hasattr(builtins, token.text)
    return is_name and before != "." and after != "=" and not is_known and not is_imported


def _wrong_limit(program: ParsedProgram, old: Sequence[Token], new: Sequence[Token]) -> str | None:
    """Where numbers change that something is compared with. `n < 5` for `n < 6` is `n <= 5`."""
    signs = [program.tokens[token.index - 1].text for token in old]
    if not set(signs) <= {*_STEP_TO_OTHER_SIDE, "==", "!="} or len(old) != len(new):
        return None
    steps = [float(two.text) - float(one.text) for one, two in zip(old, new, strict=True)]
    return "boundary" if steps == [*map(_STEP_TO_OTHER_SIDE.get, signs)] else "wrong-limit"


def _addition(program: ParsedProgram, edits: Sequence[Edit], new: Sequence[Token]) -> str | None:
    words = _words(new)
    if not words:
        return None
    if START not in [token.symbol for token in new] and words != ["else"]:
        if _joins(words, _AND):
            return "condition-too-wide"
        if _joins(words, _OR):
            return "condition-too-narrow"
        is_declared = program.tokens[edits[0].first - 1].declares and program.language != "java"
        return "uninitialised" if is_declared and words[0] == "=" else None
    wraps = len(edits[0].splices) > 1 or edits[0].node.kind == "statement"
    if words[0] == "if" and wraps and "else" not in words:
        return "missing-check"
    if words == ["else"] or words == ["else", ":"]:
        return "missing-else"
    if words[0] in ("if", "elif", "else"):
        return "missing-case"
    block = edits[0].node
    if words[0] == "return" and block.parent and block.parent.kind in FUNCTIONS:
        is_last = edits[0].first == block.last - 1 and program.language == "python"
        printed = _words(program.tokens[block.children[-2].first : block.last])
        if is_last and printed == ["print", "(", *words[1:], ")"]:
            return "prints-result"
        return "missing-return" if is_last else None
    is_top = not block.enclosing(*FUNCTIONS)
    names = program.fixed - program.names
    return "missing-function" if is_top and names.intersection(words[:5]) else None


def _output_format(
    program: ParsedProgram, edits: Sequence[Edit], old: Sequence[Token], new: Sequence[Token]
) -> str | None:
    """The kind of slip in the output, where the edits touch only text that is printed."""
    if any(token.variable for token in new):
        return None
    loses_values = any(token.variable for token in old)
    old = [token for token in old if not token.variable]
    old_text, new_text = _printed_text(old), _printed_text(new)
    whole = [side for side in (old, new) if side and side[0].symbol == START]
    plumbing = {*PRINTERS, "System", "out", "std", "endl", ".", "(", ")", ";", ",", "<<", "::", "+"}
    if any(
        t.text and not _STRING.fullmatch(t.text) and t.text not in plumbing for t in (*old, *new)
    ):
        return None
    is_prompt = program.tokens[edits[0].first - 2].text == "input"
    if not (whole or is_prompt or "print" in places_of(program, edits[0].node)):
        return None
    if not old_text and not new_text:
        return "format-prompt" if loses_values and whole and not new else None
    if not set(_FIELD.findall(new_text)) <= set(_FIELD.findall(old_text)):
        return None  # another value is printed
    old_plain, new_plain = _SPACE.sub("", old_text), _SPACE.sub("", new_text)
    if loses_values:
        return "format-prompt" if len(new_plain) < len(old_plain) else None
    if old_plain == new_plain:
        breaks = new_text.count("\\n") - old_text.count("\\n")
        if breaks and new_text.replace("\\n", "") == old_text.replace("\\n", ""):
            return "format-line-break" if breaks > 0 else "format-extra-break"
        return None if old_text == new_text else "format-spacing"
    old_wording, new_wording = _SPECIFIER.sub("", old_plain), _SPECIFIER.sub("", new_plain)
    if old_wording == new_wording:
        return "format-number"
    if not new_wording:
        return "format-prompt"
    own = {_printed_text([token]) for token in program.tokens}
    return "format-wording" if old_wording and new_text not in own else None


def _printed_text(tokens: Sequence[Token]) -> str:
    """The insides of the strings, with `endl` written as the escape for a line break."""
    texts = ['"\\n"' if token.text == "endl" else token.text for token in tokens]
    return "".join(string[2] for text in texts if (string := _STRING.fullmatch(text)))


def _statement_name(tokens: Sequence[Token]) -> str:
    words = _words(tokens)
    if PRINTERS.intersection(words[:5]) and words[0] not in _STATEMENTS:
        return "a statement that prints"
    return _STATEMENTS.get(words[0], "a statement") if words else "a statement"


def _place_name(program: ParsedProgram, node: Node) -> str:
    places = places_of(program, node)
    if named := next((name for place, name in _PLACES.items() if place in places), None):
        return named
    statement = node.enclosing("statement")
    if statement and statement.inner.kind in FUNCTIONS:
        return "a function's heading"
    if statement and statement.inner.kind in LOOPS:
        return "a loop's heading"
    words = _words(program.tokens[statement.first : statement.last]) if statement else []
    return "an assignment" if {"=", "+=", "-=", "*="}.intersection(words) else "a statement"
