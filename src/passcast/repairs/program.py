"""A program as tokens and a tree over them, in one form for every language.

Three kinds of token stand for layout and are not written as they are. `START` comes before every
statement. `OPEN` and `CLOSE` surround every body, even one that has no braces in the source. So
two programs mean the same when their tokens are equal, whatever their indentation.
"""

import builtins
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from zlib import crc32

from tree_sitter import Node as GrammarNode
from tree_sitter import TreeCursor

from passcast.course.files import split_sources
from passcast.syntax import Language, parse, splice
from passcast.syntax.tokens import DECLARING_FIELD, MEMBER_FIELD
from passcast.syntax.trees import STRINGS, walk

START, OPEN, CLOSE = "¶", "{", "}"
BLANK_LINE = "\n\n"
"""The gap of a new `START` whose statement is to stand between blank lines."""
LOCAL = "\x01"
"""The mask of a variable. The masks of a function's parameters follow it, by position."""
MOST_PARAMETERS = 7

BLOCKS = {
    *("block", "compound_statement", "constructor_body", "class_body"),
    *("field_declaration_list", "declaration_list"),
}
LOOPS = {
    *("for_statement", "enhanced_for_statement", "for_range_loop"),
    *("while_statement", "do_statement"),
}
FUNCTIONS = {"function_definition", "method_declaration", "constructor_declaration"}
DEFINITIONS = {*FUNCTIONS, "class_definition", "class_declaration", "decorated_definition"}
PYTHON_CLAUSES = {"elif_clause", "else_clause", "except_clause", "finally_clause"}

_IGNORED = {"comment", "line_comment", "block_comment", "line_continuation", "\n"}
_NAMES = {"identifier", "type_identifier"}
_PARAMETER_LISTS = {"parameters", "formal_parameters", "parameter_list"}
_BODIES = {"consequence", "alternative", "body"}
# By the parent's type: the field that holds the name of a function, class or constant.
_DEFINING_FIELD = {
    **dict.fromkeys(["function_definition", "method_declaration", "class_declaration"], "name"),
    **dict.fromkeys(["class_definition", "preproc_def", "enumerator"], "name"),
    "function_declarator": "declarator",
}

Variable = tuple[int, str]
"""The number of the function that declares it (0 outside of any), and its name."""


@lru_cache(maxsize=100_000)
def symbol_of(word: str) -> str:
    """One character for a token, so that runs of tokens are strings, which are quick to compare."""
    if len(word) == 1:
        return word
    return chr(0x10000 + crc32(word.encode(errors="replace")) % 0xE0000)


def outline(symbols: str) -> str:
    """About one symbol for each node of a syntax tree.

    Punctuation has none, and an operator has two: the operation, and which one it is.
    """
    return symbols.translate(_OUTLINE)


_OPERATORS = "+ - * / // % ** < <= > >= == != += -= *= /= ! && || not and or"
_OUTLINE = str.maketrans(
    dict.fromkeys([*f"{START}{OPEN}{CLOSE})],:;.", symbol_of("else")], "")
    | {symbol_of(sign): f"{START}{symbol_of(sign)}" for sign in _OPERATORS.split()}
    | {symbol_of("elif"): symbol_of("if")}
)


@dataclass(slots=True, eq=False)
class Token:
    text: str
    """Empty for a token that stands for layout."""
    symbol: str
    mask: str
    """The symbol, but alike for all names of the author's choice."""
    gap: str = ""
    """The white space and comments before it."""
    index: int = -1
    """Its place in the program. It is negative for a token that an edit brings in."""
    offset: int = -1
    remark: str = ""
    """What follows it, where it is the last token of its line."""
    variable: Variable | None = None
    declares: bool = False
    embedded: tuple[tuple[int, Variable], ...] = ()
    """The variables in an f-string, each with its place in the text."""

    def renamed(self, names: Mapping[Variable, str]) -> str:
        """The text, with these names for the variables."""
        if self.variable:
            return names[self.variable]
        places = [(place, place + len(own[1]), names[own]) for place, own in self.embedded]
        return splice(self.text, places)


@dataclass(slots=True, eq=False)
class Node:
    """The tokens from `first` up to `last`. A `statement` holds `START` and one more node."""

    kind: str
    role: str | None
    """The name of its field in the grammar, such as `condition`."""
    parent: "Node | None"
    first: int
    last: int = 0
    children: "list[Node]" = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.last - self.first

    @property
    def statements(self) -> "list[Node]":
        return [child for child in self.children if child.kind == "statement"]

    @property
    def inner(self) -> "Node":
        """What a statement holds."""
        return self.children[min(1, len(self.children) - 1)]

    def child(self, role: str) -> "Node | None":
        return next((child for child in self.children if child.role == role), None)

    def ancestors(self) -> "Iterator[Node]":
        """The node itself, and then each one that holds it."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def enclosing(self, *kinds: str) -> "Node | None":
        return next((node for node in self.ancestors() if node.kind in kinds), None)

    def walk(self) -> "Iterator[Node]":
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += node.children[::-1]


class ParsedProgram:
    """`fixed` holds the names that the tests rely on. All others are the author's choice."""

    def __init__(self, code: str, language: Language, fixed: frozenset[str] = frozenset()) -> None:
        self.code, self.language, self.fixed = code, language, fixed
        reader = _Reader(code, language)
        self.root, self.tokens, self.leaves = reader.root, reader.tokens, reader.leaves
        self.ending = reader.ending
        self.broken = reader.broken
        """Whether the grammar found an error."""
        self._find_variables(reader.names)
        self._find_embedded(reader.embedded)
        self.symbols = "".join([token.symbol for token in self.tokens])
        self.masks = "".join([token.mask for token in self.tokens])

    def text(self, node: Node) -> str:
        """The node's source, without the gap before it."""
        tokens = self.tokens[node.first : node.last]
        written = [token for token in tokens if token.text]
        if not written:
            return ""
        return self.code[written[0].offset : written[-1].offset + len(written[-1].text)]

    def symbols_of(self, node: Node) -> str:
        return self.symbols[node.first : node.last]

    def line_of(self, index: int) -> int:
        """The line of a token, from 1."""
        if not self.tokens:
            return 1
        return self.code.count("\n", 0, self.tokens[min(index, len(self.tokens) - 1)].offset) + 1

    def function_name(self, function: Node) -> str:
        header = function.child("name") or function.child("declarator") or function
        names = (leaf for leaf in header.walk() if leaf.kind.endswith("identifier"))
        return next((self.tokens[leaf.first].text for leaf in names), "")

    @cached_property
    def outline(self) -> str:
        return outline(self.symbols)

    @cached_property
    def nodes(self) -> list[Node]:
        return list(self.root.walk())

    @cached_property
    def functions(self) -> dict[str, Node]:
        """The functions that are not inside another one, by name."""
        found, waiting = {}, [self.root]
        while waiting:
            node = waiting.pop()
            if node.kind in FUNCTIONS:
                found[self.function_name(node)] = node
            else:
                waiting += node.children[::-1]
        return found

    @cached_property
    def names(self) -> set[str]:
        return {token.text for token in self.tokens if token.text.isidentifier()}

    def _find_variables(self, names: list[tuple[Node, int]]) -> None:
        """Mark the tokens whose names could be changed without changing what the program does."""
        masks: dict[Variable, str] = {}
        parameters: Counter[int] = Counter()
        mentions, foreign = [], set()
        for leaf, scope in names:
            token, parent = self.tokens[leaf.first], leaf.parent or self.root
            is_member = _has_role(leaf, MEMBER_FIELD) and not _has_role(leaf, _DEFINING_FIELD)
            if is_member and leaf.first == parent.first and parent.kind != "keyword_argument":
                scope = 0  # a call of one of the program's own methods
            elif is_member and self.tokens[parent.first].text in ("self", "this"):
                scope, token.declares = 0, self.language == "python" and parent.role == "left"
            elif is_member:  # there is no telling whose member it is
                foreign.add(token.text)
                continue
            elif _has_role(leaf, _DEFINING_FIELD):
                scope, token.declares = 0, True
            elif leaf.kind == "identifier" and parent.kind in DECLARING_FIELD:
                token.declares = DECLARING_FIELD[parent.kind] in (None, leaf.role)
            if token.declares and (scope, token.text) not in masks:
                is_parameter = bool(scope and leaf.enclosing(*_PARAMETER_LISTS))
                parameters[scope] += is_parameter
                position = min(parameters[scope], MOST_PARAMETERS) if is_parameter else 0
                masks[scope, token.text] = chr(ord(LOCAL) + position)
            mentions.append((token, scope))
        for token, scope in mentions:
            scope = scope if (scope, token.text) in masks else 0
            is_fixed = token.text in self.fixed or token.text in foreign or token.text[:2] == "__"
            if (scope, token.text) in masks and (scope or not is_fixed):
                token.variable, token.mask = (scope, token.text), masks[scope, token.text]
            else:
                token.declares = False
                if not is_fixed and self._is_never_assigned(token):
                    token.mask = LOCAL  # so that a donor's variable can take its name

    def _find_embedded(self, mentions: list[tuple[Token, int, Variable]]) -> None:
        variables = {token.variable for token in self.tokens} if mentions else set()
        for token, place, (scope, name) in mentions:
            if own := next((v for v in ((scope, name), (0, name)) if v in variables), None):
                token.embedded += ((place, own),)
                token.mask = symbol_of(token.renamed({v: LOCAL for _, v in token.embedded}))

    def _is_never_assigned(self, token: Token) -> bool:
        """Whether a name in Python, which is no variable, is neither built in nor imported."""
        if self.language != "python" or hasattr(builtins, token.text):
            return False
        return not re.search(rf"\b(?:import|from)\b.*(?:\*|\b{re.escape(token.text)}\b)", self.code)


def _has_role(leaf: Node, roles: Mapping[str, str]) -> bool:
    """Whether the leaf is the field that is listed for its parent's kind."""
    return leaf.parent is not None and roles.get(leaf.parent.kind, "") == leaf.role


class _Reader:
    """Walks the grammar's tree once, and builds the tokens and the nodes."""

    def __init__(self, code: str, language: Language) -> None:
        self.code, self.is_python = code, language == "python"
        self.headings = {f" ---- {path} ----" for path in split_sources(code) or ()}
        self.tokens: list[Token] = []
        self.leaves: list[Node] = []
        self.names: list[tuple[Node, int]] = []
        self.embedded: list[tuple[Token, int, Variable]] = []
        self.done = self.scope = self.scopes = 0
        self.written: Token | None = None
        one_byte_each = code if code.isascii() else re.sub(r"[^\x00-\x7f]", "_", code)
        tree = parse(one_byte_each, language)
        self.broken = tree.has_error
        self.root = Node("block", None, None, 0)
        self._read_children(tree.walk(), self.root)
        self.root.last = len(self.tokens)
        self.ending = self._gap_until(len(code))

    def _read_children(self, cursor: TreeCursor, parent: Node) -> None:
        more = cursor.goto_first_child()
        if not more:
            return
        while more:
            source = cursor.node
            assert source
            kind, role = source.type, cursor.field_name
            start, end = source.byte_range
            if kind in _IGNORED:
                if self.headings and self.code[start:end].lstrip("#/").rstrip() in self.headings:
                    statement = self._begin_statement(parent, start)
                    self._add_leaf("heading", None, statement, start, end)
                    statement.last = len(self.tokens)
            elif start == end and kind != "block":
                pass  # a token that the grammar missed
            elif kind == ";" and parent.kind == "block" and parent.statements:
                statement = parent.children[-1]
                self._add_leaf(kind, role, statement, start, end)
                statement.last = len(self.tokens)
            elif self._is_statement(kind, role, parent, source.is_named):
                statement = self._begin_statement(parent, start)
                self._read(cursor, kind, role, statement)
                statement.last = len(self.tokens)
            elif self._lacks_braces(kind, role, parent, source.is_named):
                block = self._add_node("block", role, parent)
                self._add_layout(OPEN, block)
                statement = self._begin_statement(block, start)
                self._read(cursor, kind, None, statement)
                statement.last = len(self.tokens)
                self._add_layout(CLOSE, block)
                block.last = len(self.tokens)
            else:
                self._read(cursor, kind, role, parent)
            more = cursor.goto_next_sibling()
        cursor.goto_parent()

    def _read(self, cursor: TreeCursor, kind: str, role: str | None, parent: Node) -> None:
        source = cursor.node
        assert source
        if kind != "block" and (not source.child_count or kind in STRINGS):
            self._add_leaf(kind, role, parent, *source.byte_range)
            if self.is_python and source.child_count > 2:
                self._read_embedded(source)
            return
        node = self._add_node("block" if kind in BLOCKS else kind, role, parent)
        outer = self.scope
        if not outer and (kind in FUNCTIONS or kind == "function_declarator"):
            self.scope = self.scopes = self.scopes + 1
        is_indented = self.is_python and kind == "block"
        if is_indented:
            self._add_layout(OPEN, node)
        self._read_children(cursor, node)
        if is_indented:
            self._add_layout(CLOSE, node)
        node.last, self.scope = len(self.tokens), outer
        if not node.children:
            parent.children.pop()

    def _read_embedded(self, string: GrammarNode) -> None:
        """Note the names in the string that has just been added."""
        for name in walk(string):
            start, end = name.byte_range
            if name.type == "identifier" and self.code[start - 1] != ".":
                variable = self.scope, self.code[start:end]
                self.embedded.append((self.tokens[-1], start - string.start_byte, variable))

    def _is_statement(self, kind: str, role: str | None, parent: Node, is_named: bool) -> bool:
        if parent.kind == "block":
            return is_named or kind == ";"
        return self.is_python and (kind in PYTHON_CLAUSES or role == "definition")

    def _lacks_braces(self, kind: str, role: str | None, parent: Node, is_named: bool) -> bool:
        if self.is_python or kind in BLOCKS or kind == "else_clause":
            return False
        if parent.kind == "else_clause":
            return is_named
        return role in _BODIES and (parent.kind == "if_statement" or parent.kind in LOOPS)

    def _add_node(self, kind: str, role: str | None, parent: Node) -> Node:
        node = Node(kind, role, parent, len(self.tokens), len(self.tokens) + 1)
        parent.children.append(node)
        return node

    def _begin_statement(self, parent: Node, start: int) -> Node:
        statement = self._add_node("statement", None, parent)
        gap = self._gap_until(start)
        self._add_layout(START, statement).gap = gap
        return statement

    def _add_layout(self, symbol: str, parent: Node) -> Token:
        self.leaves.append(self._add_node(symbol, None, parent))
        self.tokens.append(Token("", symbol, symbol, "", len(self.tokens), self.done))
        return self.tokens[-1]

    def _add_leaf(self, kind: str, role: str | None, parent: Node, start: int, end: int) -> None:
        text = self.code[start:end].rstrip()
        if not text:
            return
        gap = self._gap_until(start)
        leaf = self._add_node(kind, role, parent)
        symbol = symbol_of(_in_double_quotes(text) if kind == "string" else text)
        self.written = Token(text, symbol, symbol, gap, leaf.first, start)
        self.tokens.append(self.written)
        self.leaves.append(leaf)
        self.done = start + len(text)
        if kind in _NAMES:
            self.names.append((leaf, self.scope))

    def _gap_until(self, start: int) -> str:
        """The text since the last token, less the rest of that token's line."""
        gap, self.done = self.code[self.done : start], max(start, self.done)
        if self.written and ("\n" in gap or start == len(self.code)):
            remark = gap.partition("\n")[0].removesuffix("\r")
            if remark.count("/*") == remark.count("*/") and not remark.endswith("\\"):
                self.written.remark = remark
                return gap[len(remark) :]
        return gap


def _in_double_quotes(text: str) -> str:
    return f'"{text[1:-1]}"' if text[0] == "'" and '"' not in text else text
