"""For each kind of compiler error, the programs that may be rid of it, the likeliest first."""

import re
from collections.abc import Callable, Iterator, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from passcast.repairs.changes import Change, tokens_of
from passcast.repairs.diagnostics import Diagnostic
from passcast.repairs.edits import Edit, Splice, copy_token, make_edit, new_token
from passcast.repairs.hoisting import hoisting
from passcast.repairs.layout import Layout, indent_of
from passcast.repairs.program import FUNCTIONS, START, Node, ParsedProgram, Token
from passcast.repairs.typos import without_slip
from passcast.syntax import rewrite_comments, splice

ARRAY_SIZE = 1000
"""The size that an array gets in place of one that is not constant."""
PLACEHOLDER = re.compile(r'return (0|false|null|"");|int \w+ = 0;')
"""The statements that mends make up."""
# The library of each name that students use without its `#include` or `import`.
HEADERS = {
    "stdio.h": "printf scanf getchar putchar puts fgets EOF stdin",
    "stdlib.h": "abs atoi malloc free exit",
    "string.h": "strlen strcmp strcpy strcat memset",
    "ctype.h": "isdigit isalpha isspace toupper tolower",
    "math.h": "sqrt pow fabs floor ceil",
}
CPP_HEADERS = {
    "iostream": "cout cin endl fixed",
    "vector": "vector",
    "string": "string getline to_string stoi",
    "algorithm": "sort reverse min max find count max_element min_element",
    "iomanip": "setprecision setw",
    "sstream": "stringstream istringstream ostringstream",
    "numeric": "accumulate",
    "map": "map",
    "set": "set",
}
TYPE_CHANGES = [
    *(("$a.length", "$a.length()"), ("$a.length()", "$a.length"), ("$a.size()", "$a.length")),
    *(("$a[$i]", "$a.charAt($i)"), ("$a.equals($b)", "$a == $b"), ("=", "==")),
    *(("$a < $x < $b", "$a < $x && $x < $b"), ("$a <= $x <= $b", "$a <= $x && $x <= $b")),
    *(("return $a", "return (int) $a"), ("$a = $b", "$a = (int) $b"), ("float", "int")),
    *(("True", "true"), ("False", "false"), ("string", "String"), ("bool", "int")),
]

Errors = Sequence[Diagnostic]


class Mender:
    """Each method takes the errors of its kind, and mends them all or the first."""

    def __init__(self, program: ParsedProgram) -> None:
        self.program, self.code, self.layout = program, program.code, Layout(program)
        self.starts = [0, *(match.end() for match in re.finditer("\n", self.code)), len(self.code)]

    def programs(self, key: str, errors: Errors) -> Iterator[str]:
        mends: dict[str, Callable[[Errors], Iterator[str]]] = {
            "compile-for-declaration": self._hoist_declarations,
            "compile-late-declaration": self._hoist_declarations,
            "compile-comment-style": self._block_comments,
            "compile-variable-array": self._constant_sizes,
            "compile-missing-return": self._add_return,
            "compile-unused": self._remove_unused,
            "compile-undeclared-function": self._define_name,
            "compile-unknown-name": self._define_name,
            "compile-library-name": self._define_name,
            "compile-uninitialised": self._initialise,
            "compile-format": self._fit_format,
            "compile-signedness": self._cast_sizes,
            "compile-no-effect": self._remove_expression,
            "compile-redefined": self._drop_second_type,
            "compile-indentation": self._indent,
            "compile-parentheses": self._parenthesise,
            "compile-braces": self._add_braces,
            "compile-quotes": self._swap_quotes,
            "compile-signature": self._fix_signature,
        }
        if key in mends:
            yield from mends[key](errors)
        if "call to 'print'" in errors[0].text:  # as Python 2 had it
            yield re.sub(r"(?m)^([ \t]*)print +(?!\()([^#\r\n]*[^#\s])", r"\1print(\2)", self.code)
        if self.program.broken or key in ("compile-syntax", "compile-semicolon", "compile-colon"):
            yield from without_slip(self.program, *self._span(errors[0].line))
        yield from self._changed(errors[:1], TYPE_CHANGES)
        if key in ("compile-unreachable", "compile-no-effect") and (
            statement := self._leaf_at(errors[0]).enclosing("statement")
        ):
            yield self._with(Splice(statement.first, statement.last))

    def _span(self, line: int) -> tuple[int, int]:
        return self.starts[line - 1], self.starts[line]

    def _leaf_at(self, error: Diagnostic) -> Node:
        offset = self.starts[error.line - 1]
        line = self.code[offset : self.starts[error.line]]
        offset += sum(
            len(line[:n].expandtabs()) < (error.column or 1) - 1 for n in range(len(line))
        )
        later = (t.index for t in self.program.tokens if t.text and t.offset + len(t.text) > offset)
        return self.program.leaves[next(later, -1)] if self.program.leaves else self.program.root

    def _with(self, *splices: Splice) -> str:
        return self.layout.write([make_edit(self.program, self.program.root, *splices)])

    def _new(self, text: str) -> list[Token]:
        return tokens_of(text, self.program.language)

    def _on_lines(self, errors: Errors, pattern: str, replacement: str) -> str:
        spans = [self.starts[line - 1 : line + 1] for line in sorted({e.line for e in errors})]
        new = [(a, b, re.sub(pattern, replacement, self.code[a:b])) for a, b in spans]
        return splice(self.code, new)

    def _changed(self, errors: Errors, pairs: Sequence[tuple[str, str]]) -> Iterator[str]:
        lines = {error.line for error in errors}
        for wrong, right in pairs:
            edits: list[Edit] = []
            for edit in Change(wrong, right, self.program.language).edits(self.program):
                if self.program.line_of(edit.first) in lines and not any(map(edit.overlaps, edits)):
                    edits.append(edit)
            if len(edits) > 1:
                yield self.layout.write(edits)
            yield from (self.layout.write([edit]) for edit in edits)

    def _hoist_declarations(self, errors: Errors) -> Iterator[str]:
        yield self._with(*hoisting(self.program, from_loops="loop" in errors[0].text))

    def _block_comments(self, _: Errors) -> Iterator[str]:
        def in_block(comment: str) -> str:
            is_heading = re.fullmatch(r"// ---- .+ ----", comment)
            if is_heading or not comment.startswith("//"):
                return comment
            return "/*" + comment[2:].replace("*/", "* /").replace("/*", "/ *").rstrip() + " */"

        yield rewrite_comments(self.code, self.program.language, in_block)

    def _constant_sizes(self, errors: Errors) -> Iterator[str]:
        yield self._on_lines(errors, r"\[[^\]]*[a-z][^\]]*\]", f"[{ARRAY_SIZE}]")

    def _add_return(self, errors: Errors) -> Iterator[str]:
        function = self._leaf_at(errors[0]).enclosing(*FUNCTIONS)
        body = function.child("body") if function else None
        if function and body:
            result = function.child("type")
            kind = self.program.text(result) if result else "int"
            values = {"boolean": "false", "bool": "false", "String": '""', "string": '""'}
            value = values.get(kind, "null" if kind[0].isupper() or "[" in kind else "0")
            yield self._on_lines(errors[:1], r"return\s*;", f"return {value};")
            end = body.last - 1
            yield self._with(Splice(end, end, self._new(f"{START}return {value};")))

    def _remove_unused(self, errors: Errors) -> Iterator[str]:
        leaf = self._leaf_at(errors[0])
        token = self.program.tokens[leaf.first] if self.program.tokens else None
        holder = leaf.enclosing("declaration", "parameter_declaration")
        if not token or not holder:
            return
        function = leaf.enclosing(*FUNCTIONS)
        if holder.kind == "parameter_declaration" and function:
            if body := function.child("body"):
                later = (s.first for s in body.statements if s.inner.kind != "declaration")
                place = next(later, body.last - 1)
                yield self._with(Splice(place, place, self._new(f"{START}(void) {token.text};")))
            return
        own = next(child for child in holder.children if child in leaf.ancestors())
        if sum(child.role == "declarator" for child in holder.children) == 1:
            if (value := own.child("value")) and value.kind == "call_expression":
                yield self._with(Splice(holder.first, value.first))  # the call may do something
            whole = holder.enclosing("statement") or holder
            splices = [Splice(whole.first, whole.last)]
        elif self.program.tokens[own.last].text == ",":
            splices = [Splice(own.first, own.last + 1)]
        else:
            splices = [Splice(own.first - 1, own.last)]
        for use in self.program.tokens[holder.last :]:
            statement = self.program.leaves[use.index].enclosing("statement")
            if use.variable == token.variable and statement and statement.first == use.index - 1:
                splices.append(Splice(statement.first, statement.last))
        yield self._with(*splices)

    def _define_name(self, errors: Errors) -> Iterator[str]:
        if not errors[0].names:
            return
        name, language = errors[0].names[0], self.program.language
        word = rf"\b{re.escape(name)}\b"
        headers = HEADERS | (CPP_HEADERS if language == "cpp" else {})
        first = int(bool(self.program.leaves[1:]) and self.program.leaves[1].kind == "heading") * 2
        for header, names in headers.items():
            if name in names.split() and language != "java":
                line = [new_token(START), new_token("#include"), new_token(f"<{header}>", " ")]
                if f"<{header}>" not in self.code:
                    yield self._with(Splice(first, first, line))
                if header in CPP_HEADERS and "std::" not in self.code:
                    yield self._with_namespace()
                yield re.sub(rf"(?<!::){word}(?!>)", f"std::{name}", self.code)
        if language == "java" and name[0].isupper():
            yield self._with(Splice(first, first, self._new(f"{START}import java.util.{name};")))
        caller = self._leaf_at(errors[0]).enclosing(*FUNCTIONS)
        callee = self.program.functions.get(name)
        if callee and caller and (body := callee.child("body")):
            header_tokens = map(copy_token, self.program.tokens[callee.first : body.first])
            prototype = [new_token(START), *header_tokens, new_token(";")]
            yield self._with(Splice(caller.first - 1, caller.first - 1, prototype))
        known = {*self.program.names, *" ".join(headers.values()).split(), *errors[0].names}
        known |= {"length", "substring", "equals", "indexOf", "charAt", "String", "true", "false"}
        limit = 1 if len(name) < 5 else 2
        for near, _, _ in process.extract(
            name,
            sorted(known - {name}),
            scorer=OSA.distance,
            processor=str.lower,
            score_cutoff=limit,
        )[: 0 if len(name) < 3 and name.swapcase() not in known else 3]:
            yield self._on_lines([e for e in errors if name in e.names[:1]], word, near)
        if name.isupper() and len(name) > 1 and language != "java":
            words = [new_token(word, " ") for word in ("#define", name, str(ARRAY_SIZE))]
            yield self._with(Splice(first, first, [new_token(START), *words]))
        elif caller and (body := caller.child("body")):
            start = body.first + 1
            yield self._with(Splice(start, start, self._new(f"{START}int {name} = 0;")))

    def _with_namespace(self) -> str:
        statements = self.program.root.statements
        place = next((s.first for s in statements if not s.inner.kind.startswith("preproc")), 0)
        return self._with(Splice(place, place, self._new(f"{START}using namespace std;")))

    def _initialise(self, errors: Errors) -> Iterator[str]:
        use = self._leaf_at(errors[0])
        names = errors[0].names[:1]
        declared = [t for t in self.program.tokens[: use.last] if t.declares and t.text in names]
        for token in declared[-1:]:
            for value in ("0", "false", '""'):
                yield self._with(Splice(token.index + 1, token.index + 1, self._new(f" = {value}")))

    def _fit_format(self, errors: Errors) -> Iterator[str]:
        types = errors[0].names[1:3]
        if len(types) == 2 and types[0] == types[1] + " *":
            yield self._on_lines(errors[:1], r",(\s*)(?=[A-Za-z_][^\"]*$)", r",\1&")
        yield self._on_lines(errors[:1], r",(\s*)&", r",\1")
        given = types[1].replace("*", "").strip() if len(types) == 2 else ""
        is_read = (
            "scanf" in self.code[self.starts[errors[0].line - 1] : self.starts[errors[0].line]]
        )
        letters = {"int": "d", "float": "f", "double": "lf" if is_read else "f", "long int": "ld"}
        letters |= {"char": "c", "size_t": "lu", "long unsigned int": "lu"}
        if given in letters and errors[0].names:
            old = re.escape(errors[0].names[0].lstrip("%"))
            width = r"\1" if letters[given].endswith("f") else ""
            yield self._on_lines(errors[:1], rf"%([\d.]*){old}", f"%{width}{letters[given]}")
        yield self._on_lines(errors[:1], r",(\s*)(?=[A-Za-z_][^\"]*$)", r",\1&")

    def _cast_sizes(self, errors: Errors) -> Iterator[str]:
        yield self._on_lines(errors, r"\b(?=strlen\b|sizeof\b|\w+\.(?:size|length)\()", "(int) ")

    def _remove_expression(self, errors: Errors) -> Iterator[str]:
        yield self._on_lines(errors, r"(for\s*\()\s*\w+\s*;", r"\1;")
        yield from self._changed(errors[:1], [("==", "="), ("$a + $b", "$a += $b"), (",", "&&")])

    def _drop_second_type(self, errors: Errors) -> Iterator[str]:
        for name in errors[0].names[:1]:
            declaration = (
                rf"\b(?:int|long|float|double|char|boolean|String)\s+(?={re.escape(name)}\b)"
            )
            yield self._on_lines(errors[:1], declaration, "")

    def _indent(self, errors: Errors) -> Iterator[str]:
        lines = self.code.split("\n")
        number = errors[0].line - 1
        if self.program.language != "python":  # the line after the body is indented like the body
            guard = self._leaf_at(errors[0]).enclosing("statement")
            if guard and guard.last < len(self.program.tokens):
                indent = self.layout.indents.get(guard.first, "")
                following = self.program.tokens[guard.last].offset
                start = len(self.code[:following].rstrip())
                yield splice(self.code, [(start, following, self.layout.newline + indent)])
            yield from self._add_braces(errors)
            return
        for width in (4, 8) if "\t" in self.code else ():
            yield "\n".join(
                indent_of(line).expandtabs(width) + line.lstrip(" \t") for line in lines
            )
        above = [indent_of(line) for line in lines[:number] if line.strip()]
        deeper = [above[-1] + self.layout.step] if above and "expected" in errors[0].text else []
        for indent in dict.fromkeys([*deeper, *reversed(above), ""]):
            yield self._on_lines(errors[:1], r"^[ \t]*", indent)
        for indent in deeper:  # a body is missing altogether
            yield "\n".join([*lines[: number + 1], indent + "pass", *lines[number + 1 :]])

    def _parenthesise(self, errors: Errors) -> Iterator[str]:
        yield self._on_lines(errors[:1], r"(?<![=!<>+\-*/])=(?!=)(?!.*[=!]=)", "==")
        brackets = [("$a && $b", "($a && $b)"), ("$a = $b != $c", "($a = $b) != $c")]
        yield from self._changed(errors[:1], brackets)

    def _add_braces(self, errors: Errors) -> Iterator[str]:
        statement = self._leaf_at(errors[0]).enclosing("statement")
        for body in statement.walk() if statement else ():
            if body.kind == "block" and not self.program.tokens[body.first].text:
                opening = Splice(body.first, body.first + 1, self._new(" {"))
                yield self._with(opening, Splice(body.last - 1, body.last, self._new("}")))

    def _swap_quotes(self, errors: Errors) -> Iterator[str]:
        yield self._on_lines(errors, r"'/(\w)'", r"'\\\1'")
        yield self._on_lines(errors, r"'([^'\\\n]{2,}(?:\\n)?)'", r'"\1"')
        yield self._on_lines(errors, r'(?<=[=!]=)(\s*)"(\\?.)"', r"\1'\2'")

    def _fix_signature(self, errors: Errors) -> Iterator[str]:
        yield self._on_lines(errors, r"^\s*(?:void\s+)?(?=main\b)", "int ")
        yield self._on_lines(errors, r"\bmain\s*\([^)]*\)", "main()")
        yield self._on_lines(errors[:1], r"^(?=\w+\s*\()", "void ")
