"""Writing an edited program out, with its author's comments, indentation and style of braces."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from passcast.repairs.edits import Edit, Splice, make_edit, splices_of
from passcast.repairs.program import BLANK_LINE, CLOSE, OPEN, START, Node, ParsedProgram, Token

DEFAULT_INDENT = "    "
_WOULD_FUSE = re.compile(r"[\w\])]\w|\+\+|--|&&|//|/\*")
_UNSPACED_BEFORE = {")", "]", ",", ";", "."}
_UNSPACED_AFTER = {"(", "[", ".", "!"}
_OPERATORS = {*"+-*/%<>=?", "==", "!=", "<=", ">=", "&&", "||", "+=", "-=", "<<", ">>"}
_BEFORE_A_SIGN = {"=", "==", "!=", "<", ">", "(", "[", ",", "return"}
_SPACED_AFTER = {"&&", "||", "and", "or", "not", "return", "=", "+", "==", "!="}


class Layout:
    """What a program's layout is, so that new code can follow it."""

    def __init__(self, program: ParsedProgram) -> None:
        self.program = program
        self.newline = "\r\n" if "\r\n" in program.code else "\n"
        self.indents: dict[int, str] = {}
        """For each `START`, the indentation of its block; for each `OPEN`, of the block around."""
        self.inner_indents: dict[int, str] = {}
        steps: Counter[str] = Counter()
        blocks = [node for node in program.nodes if node.kind == "block"]
        for block in blocks:
            if (inner := self._own_indent(block)) and block.parent:
                step = inner.removeprefix(self._line_indent(block.parent))
                steps[step] += (bool(step) and step != inner) or block.parent.first < 2
        self.step = next((step for step, n in steps.most_common(1) if step and n), DEFAULT_INDENT)
        of_block: dict[Node | None, str] = {None: ""}
        for block in blocks:
            outer = of_block[block.parent.enclosing("block") if block.parent else None]
            inner = self._own_indent(block)
            if inner is None:
                stays = block.parent is None or self._is_else_if(block)
                inner = outer if stays else outer + self.step
            of_block[block] = inner
            if block.parent:
                self.indents[block.first], self.inner_indents[block.first] = outer, inner
                self.indents[block.last - 1] = outer
        self.top_indent = of_block[program.root]
        for leaf in program.leaves:
            if leaf.kind == START:
                self.indents[leaf.first] = of_block[leaf.enclosing("block")]
        braces = [program.tokens[block.first] for block in blocks[1:]]
        on_own_line = ["\n" in brace.gap for brace in braces if brace.text]
        self.brace_on_own_line = 2 * sum(on_own_line) > len(on_own_line)

    def write(self, edits: Sequence[Edit]) -> str:
        """The program's source with the edits, which must not overlap."""
        tokens = self.program.tokens
        writer, done = _Writer(self), 0
        if self.program.language == "python":
            edits = [*edits, *self._needless_passes(edits), *self._emptied_elses(edits)]
        kept = {token.index for edit in edits for token in edit.added}
        for first, last, new, _ in splices_of(edits):
            writer.write(tokens[done:first])
            writer.drop(token for token in tokens[first:last] if token.index not in kept)
            writer.write(new)
            done = max(done, last)
        writer.write(tokens[done:])
        return writer.finish()

    def _needless_passes(self, edits: Sequence[Edit]) -> list[Edit]:
        """Edits that take the `pass` out of each body that gains a statement."""
        bodies = dict.fromkeys(edit.node for edit in edits if edit.node.kind == "block")
        passes = [s for body in bodies for s in body.statements if s.inner.kind == "pass_statement"]
        removals = [make_edit(self.program, s, Splice(s.first, s.last)) for s in passes]
        return [removal for removal in removals if not any(map(removal.overlaps, edits))]

    def _emptied_elses(self, edits: Sequence[Edit]) -> Iterator[Edit]:
        """Edits that take out what is left of each `else` that loses its whole body."""
        for splice in splices_of(edits):
            body = self.program.leaves[splice.first - 1].parent if splice.first else None
            clause = body.parent if body and body.size == splice.last - splice.first + 2 else None
            if body and clause and clause.kind == "else_clause" and clause.parent:
                within = [s for s in splices_of(edits) if clause.parent.first < s.first < body.last]
                if within == [splice] and not splice.tokens:
                    ends = Splice(clause.parent.first, splice.first), Splice(splice.last, body.last)
                    yield make_edit(self.program, clause, *ends)

    def _own_indent(self, block: Node) -> str | None:
        for statement in block.statements:
            gap = self.program.tokens[statement.first].gap
            if ("\n" in gap or statement.first == 0) and self.program.symbols[
                statement.first + 1
            ] != "#":
                return indent_of(gap)
        return None

    def _line_indent(self, node: Node) -> str:
        return indent_of(self.program.code[: self.program.tokens[node.first].offset])

    def _is_else_if(self, block: Node) -> bool:
        around = self.program.tokens[block.first - 1 : block.first + 3]
        return [token.text for token in around] == ["else", "", "", "if"]


@dataclass(slots=True)
class _Block:
    outer: str
    indent: str
    has_braces: bool
    follows_else: bool
    opening: int
    """Its place among the pieces written."""
    first_gap: int = -1
    statements: int = 0
    holds_block: bool = False
    changed: bool = False
    owes_blank_line: bool = False


class _Writer:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.is_python = layout, layout.program.language == "python"
        self.pieces: list[str] = []
        self.blocks = [_Block("", layout.top_indent, True, False, 0)]
        self.previous: Token | None = None
        self.last_text = self.text_before_last = ""
        self.next_index = 0
        self.remark = ""
        """Waits for the end of the line."""
        self.dropped_gap: str | None = None
        self.dropped_comments: list[str] = []
        self.unbraced: _Block | None = None
        """A changed body without braces that has just ended, and that an `else` would fall into."""

    def write(self, tokens: Iterable[Token]) -> None:
        pieces = self.pieces
        for token in tokens:
            in_place = token.index == self.next_index
            if not in_place:
                self.blocks[-1].changed = True
            if token.symbol == START:
                self._start_statement(token, in_place)
            elif token.symbol == OPEN and (token.index in self.layout.indents or token.index < 0):
                self._open(token, in_place)
            elif token.symbol == CLOSE and (token.index in self.layout.indents or token.index < 0):
                self._close(token, in_place)
            else:
                if token.text == "else" and self.unbraced:
                    self._add_braces(self.unbraced)
                self._write_gap(token.gap if in_place else self._new_gap(token))
                pieces.append(token.text)
            if token.text:
                self.text_before_last, self.last_text = self.last_text, token.text
                self.unbraced = None
            self.remark += token.remark
            self.previous, self.dropped_gap = token, None
            self.next_index = token.index + 1 if token.index >= 0 else -2

    def drop(self, tokens: Iterable[Token]) -> None:
        """Leave the tokens out, but keep their comments."""
        for token in tokens:
            if self.dropped_gap is None:
                self.dropped_gap = token.gap if not token.gap.strip() else " "
            if token.gap.strip(" \t\r\n\\"):
                self.dropped_comments.append(token.gap.strip())
            self.remark += token.remark if token.remark.strip() else ""
            self.next_index = -2

    def finish(self) -> str:
        ending = self.layout.program.ending
        if not self.layout.program.tokens and self.pieces and ending.strip():  # only comments
            return "".join(
                [ending.rstrip(), self.layout.newline, *self.pieces, self.layout.newline]
            )
        comments = [self.layout.newline + comment for comment in self.dropped_comments]
        return "".join([*self.pieces, self.remark, *comments, ending])

    def _write_gap(self, gap: str) -> None:
        if "\n" in gap:
            line_start = self.layout.newline + indent_of(gap)
            self.pieces += [self.remark, *(line_start + text for text in self.dropped_comments)]
            self.remark, self.dropped_comments = "", []
        self.pieces.append(gap)

    def _new_gap(self, token: Token) -> str:
        """The gap before a token whose neighbour is not the one that it had."""
        if token.gap.strip():
            return token.gap
        if not self.previous or self.previous.symbol == START:
            return ""
        if self.previous.symbol == CLOSE and token.text in ("else", "catch", "finally"):
            own_line = self.layout.brace_on_own_line or not self.last_text.endswith(CLOSE)
            return self._line(self.blocks[-1].indent) if own_line else " "
        if "\n" in token.gap and self.last_text in (";", ":") and not self.is_python:
            return token.gap if token.index >= 0 else self._line(self.blocks[-1].indent)
        gap = " " if token.gap else ""
        follows_new = self.previous.index < 0 and token.index >= 0
        if token.index >= 0 and "\n" in token.gap and not self.is_python:
            gap = token.gap
        elif (
            token.text in _UNSPACED_BEFORE
            or self.last_text in _UNSPACED_AFTER
            or (follows_new and self.last_text == "&")
            or (self.last_text in ("-", "*") and self.text_before_last in _BEFORE_A_SIGN)
        ):
            gap = ""
        elif self.dropped_gap is not None and not follows_new and token.text != ":":
            gap = " " if self.dropped_gap or (gap and token.text in _OPERATORS) else ""
        elif follows_new and self.previous.gap and self._wants_space_after():
            gap = " "
        return gap or (" " if _WOULD_FUSE.fullmatch(self.last_text[-1:] + token.text[:1]) else "")

    def _wants_space_after(self) -> bool:
        """An operator between two values does. A sign, as in `f(a, *b)`, does not."""
        is_sign = self.text_before_last in _BEFORE_A_SIGN | _OPERATORS
        return self.last_text in _SPACED_AFTER or (self.last_text in _OPERATORS and not is_sign)

    def _line(self, indent: str) -> str:
        return self.layout.newline + indent

    def _start_statement(self, token: Token, in_place: bool) -> None:
        block = self.blocks[-1]
        is_first = self.previous is not None and self.previous.symbol == OPEN
        gap = token.gap if token.index >= 0 else ""
        if self.layout.indents.get(token.index) != block.indent and "\n" in gap:
            gap = gap.rpartition("\n")[0] + "\n" + block.indent
        if not self.previous:
            gap = gap if in_place else gap.lstrip("\r\n")
        elif not in_place and "\n" not in gap:
            gap = self._line(gap.strip() + self._line("")) if gap.strip() else self.layout.newline
            gap += block.indent
        stands_apart = token.index < 0 and token.gap == BLANK_LINE
        if (stands_apart or block.owes_blank_line) and block.statements and gap.count("\n") < 2:
            gap = self.layout.newline + gap
        block.owes_blank_line = stands_apart
        self._write_gap(gap)
        if is_first:
            block.first_gap = len(self.pieces) - 1
        block.statements += 1

    def _open(self, token: Token, in_place: bool) -> None:
        around = self.blocks[-1]
        around.holds_block = True
        self._join_else_if(around)
        unmoved = self.layout.indents.get(token.index) == around.indent
        indent = self.layout.inner_indents.get(token.index, "")
        if not unmoved:
            indent = around.indent + self.layout.step
        if token.text:
            is_literal = self.last_text in ("=", "]", ",", "(", "return") or self.is_python
            if unmoved and (in_place or token.gap):
                self._write_gap(token.gap)
            elif is_literal:
                self._write_gap(" " if token.gap else "")
            else:
                self._write_gap(self._gap_before_brace(around.indent))
        follows_else = self.last_text == "else" and not self.is_python
        block = _Block(around.indent, indent, bool(token.text), follows_else, len(self.pieces))
        self.blocks.append(block)
        self.pieces.append(token.text)

    def _join_else_if(self, block: _Block) -> None:
        """Where an `if` is the body of an `else` without braces, put both on one line."""
        if block.follows_else and not block.has_braces and block.changed and block.statements == 1:
            start = block.first_gap
            is_if = "".join(self.pieces[start + 1 : start + 3]) == "if"
            if is_if and not "".join(self.pieces[block.opening : start + 1]).strip():
                self.pieces[start], block.indent = " ", block.outer

    def _close(self, token: Token, in_place: bool) -> None:
        if len(self.blocks) == 1:
            self.pieces.append(token.text)
            return
        block = self.blocks.pop()
        self.blocks[-1].changed |= block.changed
        if token.text:
            unmoved = self.layout.indents.get(token.index) == block.outer
            if unmoved and (in_place or "\n" in token.gap):
                self._write_gap(token.gap)
            elif block.statements or token.index >= 0:
                self._write_gap(token.gap.rstrip() + self._line(block.outer))
            self.pieces.append(token.text)
        elif block.changed and self.is_python:
            if not block.statements:
                self._write_gap(self._line(block.indent))
                self.pieces.append("pass")
            elif block.statements > 1 or block.holds_block:
                self._break_first_line(block)
        elif block.changed and block.statements != 1:
            self._add_braces(block)
        elif block.changed and block.holds_block:
            self.unbraced = block

    def _break_first_line(self, block: _Block) -> None:
        if block.first_gap >= 0 and "\n" not in self.pieces[block.first_gap]:
            self.pieces[block.first_gap] += self._line(block.indent)
            self.pieces[block.first_gap] = self.pieces[block.first_gap].lstrip(" \t")

    def _add_braces(self, block: _Block) -> None:
        self.pieces[block.opening] = self._gap_before_brace(block.outer) + OPEN
        self._break_first_line(block)
        self._write_gap(self._line(block.outer))
        self.pieces.append(CLOSE)
        self.last_text, self.unbraced = CLOSE, None

    def _gap_before_brace(self, indent: str) -> str:
        return self._line(indent) if self.layout.brace_on_own_line else " "


def indent_of(text: str) -> str:
    """The indentation of the text's last line."""
    line = text.rpartition("\n")[2]
    return line[: len(line) - len(line.lstrip(" \t"))]
