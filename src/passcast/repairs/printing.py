"""Edits to what a program prints: its prompts, its labels, its formats and its ends of lines."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz, process

from passcast.repairs.changes import PRINTERS, prints
from passcast.repairs.edits import Edit, Splice, make_edit, new_token, substitution
from passcast.repairs.program import Node, ParsedProgram

STRINGS = {"string", "string_literal"}
LEAST_LIKENESS = 55
"""In percent: how like a usual format a string must be to be replaced by it."""


def printed_strings(program: ParsedProgram) -> Iterator[tuple[Node, Node, str]]:
    """Each string in a statement that prints: the statement, the string's node, and its text.

    An f-string with variables is left out, as it is more than text.
    """
    for leaf in program.leaves:
        statement = leaf.enclosing("statement") if leaf.kind in STRINGS else None
        is_plain = statement is not None and statement.inner.kind == "expression_statement"
        token = program.tokens[leaf.first]
        if statement and is_plain and not token.embedded and prints(program, statement):
            yield statement, leaf, token.text


def output_edits(
    program: ParsedProgram, expected: str, usual: Sequence[str]
) -> Iterator[list[Edit]]:
    """Sets of edits. `usual` are the strings that many passing programs print."""
    unwanted, endings, formats = list(_input_prompts(program, expected)), [], []
    for statement, leaf, text in printed_strings(program):
        words = _opening_words(text)
        tokens = program.tokens[statement.first : statement.last]
        alike = [other for other in usual if other.count("%") == text.count("%")]
        nearest = process.extractOne(text, alike, scorer=fuzz.ratio, score_cutoff=LEAST_LIKENESS)
        if nearest and nearest[0] != text:
            formats.append(substitution(program, leaf, new_token(nearest[0])))
        if words not in expected and not any(token.variable for token in tokens):
            removal = Splice(statement.first, statement.last)
            unwanted += [] if nearest else [make_edit(program, statement, removal, most=1)]
            continue
        if words not in expected and "%" in text:
            text = text[0] + text[text.index("%") :]
            unwanted.append(substitution(program, leaf, new_token(text)))
        is_format = program.language != "python" and program.tokens[leaf.first - 2].text in PRINTERS
        if is_format and not text[:-1].endswith("\\n"):
            ended = new_token(text[:-1].rstrip(" ") + "\\n" + text[-1])
            endings.append(substitution(program, leaf, ended))
    for chosen in (formats, [], endings, *([ending] for ending in reversed(endings))):
        others = [edit for edit in unwanted if not any(map(edit.overlaps, chosen))]
        if others or chosen:
            yield others + chosen


def _opening_words(string: str) -> str:
    """What a string prints before its first value."""
    opening = re.split(r"[%{]", string.strip("\"'"))[0]
    return opening.replace("\\n", "").replace("\\t", "").strip()


def _input_prompts(program: ParsedProgram, expected: str) -> Iterator[Edit]:
    for leaf in program.leaves:
        is_prompt = leaf.kind in STRINGS and program.tokens[leaf.first - 2].text == "input"
        if is_prompt and program.tokens[leaf.first].text.strip("\"'") not in expected:
            yield make_edit(program, leaf, Splice(leaf.first, leaf.last))
