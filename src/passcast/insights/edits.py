"""Edits between programs, token by token, so that layout and variable names do not matter."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from rapidfuzz.distance import Indel

from passcast.syntax import Language, parses, strip_comments, structure, tokens

CONTEXT = 2
"""On each side of a change: the tokens that must match for it to apply, and the lines shown."""
DRIFT = 6
"""How many tokens from its expected place a change may apply."""


class Token(NamedTuple):
    gap: str
    """The white space before it."""
    indent: str
    """The part of the gap that matters: in Python, the start of a line."""
    text: str
    numbered: str
    """The text, or for a variable v0, v1, ..."""

    @property
    def is_variable(self) -> bool:
        return self.numbered[:1] == "v" and self.numbered[1:].isdigit()


@dataclass(frozen=True)
class Program:
    source: str
    language: Language | None

    @cached_property
    def code(self) -> str:
        """The source without comments or blank lines, and Python indented by four spaces."""
        lines = strip_comments(self.source, self.language).splitlines()
        code = "".join(f"{line.rstrip()}\n" for line in lines if line.strip())
        unit = re.search(r":\n([ \t]+)", code)
        if self.language != "python" or not unit or '"""' in code or "'''" in code:
            return code
        return re.sub(rf"(?m)^({unit[1]})+", lambda run: run[0].replace(unit[1], "    "), code)

    @property
    def lines(self) -> list[str]:
        """What is compared of each line: in Python its indentation too."""
        spaces = r"(?<=\S)\s+" if self.language == "python" else r"\s+"
        return [re.sub(spaces, "", line) for line in self.code.splitlines()]

    @cached_property
    def tokens(self) -> list[Token]:
        found, end = [], 0
        words = (read(self.code, self.language) for read in (tokens, structure))
        for text, numbered in zip(*words, strict=True):
            start = max(self.code.find(text, end), end)
            gap, end = self.code[end:start], start + len(text)
            indent = gap if self.language == "python" and "\n" in gap else ""
            found.append(Token(gap, indent, text, numbered))
        return found

    @cached_property
    def shape(self) -> list[str]:
        """Equal for programs that differ only in comments, layout and variable names."""
        return [token.indent + token.numbered for token in self.tokens]

    def keys(self, names: dict[str, str] | None = None) -> list[str]:
        """What is compared of each token, with variables renamed."""
        return [t.indent + _renamed(t, names or {}) for t in self.tokens]

    @cached_property
    def outline(self) -> list[str]:
        """The keys, with all variables alike."""
        return [t.indent + ("" if t.is_variable else t.text) for t in self.tokens]


@dataclass(frozen=True)
class Edit:
    before: Program
    after: Program

    @cached_property
    def size(self) -> int:
        """Tokens removed and added."""
        return Indel.distance(self.before.keys(), self.after.keys())

    @cached_property
    def diff(self) -> str:
        """The changed lines, marked as in a unified diff. Spacing alone is no change."""
        old, new = self.before.code.splitlines(), self.after.code.splitlines()
        matcher = SequenceMatcher(None, self.before.lines, self.after.lines, autojunk=False)
        lines = []
        for hunk in matcher.get_grouped_opcodes(CONTEXT):
            (_, first, _, new_first, _), (_, _, last, _, new_last) = hunk[0], hunk[-1]
            lines.append(
                f"@@ -{first + 1},{last - first} +{new_first + 1},{new_last - new_first} @@"
            )
            for kind, start, end, new_start, new_end in hunk:
                lines += [(" " if kind == "equal" else "-") + line for line in old[start:end]]
                lines += [f"+{line}" for line in new[new_start:new_end] if kind != "equal"]
        return "".join(f"{line}\n" for line in lines)

    @cached_property
    def _changes(self) -> list[tuple[int, int, int, int]]:
        """Each run of tokens before, and the run that replaces it. Near changes are one."""
        changes: list[tuple[int, int, int, int]] = []
        for kind, start, end, new_start, new_end in Indel.opcodes(
            self.before.keys(), self.after.keys()
        ).as_list():
            if kind != "equal":
                if changes and start - changes[-1][1] < 2 * CONTEXT:
                    start, _, new_start, _ = changes.pop()
                changes.append((start, end, new_start, new_end))
        return changes

    def applied_to(self, program: Program) -> Program | None:
        """Another program with this edit, in its own variable names; None if it does not fit."""
        places = {
            block.a + offset: block.b + offset
            for block in Indel.opcodes(self.before.outline, program.outline).as_matching_blocks()
            for offset in range(block.size)
        }
        names = self._names_in(program, places)
        theirs, own = self.before.keys(names), program.keys()
        pieces, done = [], 0
        for start, end, new_start, new_end in self._changes:
            lead = min(start, CONTEXT)
            wanted = theirs[start - lead : end + CONTEXT]
            anchor = min(places, key=lambda place: abs(place - start), default=0)
            expected = places.get(anchor, 0) + start - anchor
            nearby = range(max(expected - DRIFT, done, lead), expected + DRIFT + 1)
            fits = [at for at in nearby if own[at - lead : at - lead + len(wanted)] == wanted]
            added = self.after.tokens[new_start:new_end]
            if not fits or any(t.is_variable and not names[t.text] for t in added):
                return None
            at = min(fits, key=lambda at: abs(at - expected))
            pieces += [t.gap + t.text for t in program.tokens[done:at]]
            pieces += [t.gap + _renamed(t, names) for t in added]
            done = at + end - start
            if following := self.after.tokens[new_end : new_end + 1]:  # it takes its new spacing
                pieces.append(following[0].gap + program.tokens[done].text)
                done += 1
        pieces += [t.gap + t.text for t in program.tokens[done:]]
        code = "".join(pieces) + "\n"
        sound = program.language is None or parses(code, program.language)
        return Program(code, program.language) if sound else None

    def _names_in(self, program: Program, places: dict[int, int]) -> dict[str, str]:
        """What the program calls each variable of this edit; empty where it has none such."""
        pairs = Counter(
            (self.before.tokens[theirs].text, program.tokens[own].text)
            for theirs, own in places.items()
            if self.before.tokens[theirs].is_variable
        )
        matched: dict[str, str] = {}
        for (theirs, own), _ in pairs.most_common():
            if own not in matched.values():
                matched.setdefault(theirs, own)
        taken = {t.text for t in program.tokens}
        new = {t.text: "" if t.text in taken else t.text for t in self.after.tokens}
        return new | {t.text: "" for t in self.before.tokens} | matched


def _renamed(token: Token, names: dict[str, str]) -> str:
    return names.get(token.text, token.text) if token.is_variable else token.text
