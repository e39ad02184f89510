"""What a problem's passing programs can lend to a repair, and what they must not."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

from passcast.course.files import join_sources, split_sources
from passcast.repairs import inputs
from passcast.repairs.changes import Change, learned_change
from passcast.repairs.diff import differences
from passcast.repairs.edits import Edit, by_statement
from passcast.repairs.printing import printed_strings
from passcast.repairs.program import LOCAL, Node, ParsedProgram, outline
from passcast.syntax import Language, strip_comments
from passcast.syntax.names import EVERYDAY_WORDS, Names

GRAM = 4
"""The length of the runs of tokens that are counted."""
UNSEEN = 0.2
"""Added to each count."""
LARGEST_FIX = 40
"""In characters: a student's own fix that changes more teaches nothing that carries over."""
MOST_GUARDS = 25
"""How many of a function's most usual guards and returns are kept."""
ORDINARY_LITERALS = {"", "0", "1", "2", "-1", " ", "true", "false", "True", "False"}
ANYONE = ""
_EQUALITY = {"==", "equals", "strcmp", "is", "case", "in"}

Authors = frozenset[str]


class Passing(NamedTuple):
    """A passing program. The solution has no author."""

    code: str
    author: str | None = None
    before: str | None = None
    """The author's failing attempt just before it."""
    has_failed: bool = False
    """Whether any attempt of the author's at the problem fails."""


class Example(NamedTuple):
    """A test, as far as a program could copy from it."""

    literals: Sequence[str]
    expected: str


@dataclass(eq=False)
class Donor:
    program: ParsedProgram
    authors: set[str | None]


class Donors:
    """The passing programs of one problem in one language.

    Each method takes the authors whose work must not be used.
    """

    def __init__(
        self,
        passing: Sequence[Passing],
        language: Language,
        fixed: frozenset[str],
        examples: Sequence[Example],
        public: str,
        names: Names,
    ) -> None:
        """`public` is the text that every student was given, with the solution."""
        parsed: dict[str, ParsedProgram] = {}
        for code in dict.fromkeys(entry.code for entry in passing):
            parsed[code] = ParsedProgram(_without_comments(code, language), language, fixed)
        words = {token.text for program in parsed.values() for token in program.tokens}
        named = {word: people for word in words if (people := _named_in(word, names, public))}
        authors = [entry for entry in passing if entry.author is not None]
        shared = _shared_literals([(entry.author, parsed[entry.code]) for entry in authors])
        solutions = [parsed[entry.code] for entry in passing if entry.author is None]
        shared |= {text for program in solutions for text in _literals(program, program.root)}
        copies = {code: _copies_a_test(p, examples, shared, public) for code, p in parsed.items()}
        by_shape: dict[str, Donor] = {}
        self.grams: dict[str, set[str | None]] = defaultdict(set)
        self.fixes: dict[Change, set[str | None]] = defaultdict(set)
        self.strings: dict[str, set[str | None]] = defaultdict(set)
        for entry in passing:
            program = parsed[entry.code]
            mentioned = {person for token in program.tokens for person in named.get(token.text, ())}
            is_signed = not mentioned.isdisjoint({entry.author, ANYONE})
            if entry.author is not None and (copies[entry.code] or is_signed):
                continue
            by_shape.setdefault(_shape(program), Donor(program, set())).authors.add(entry.author)
            for gram in _grams(program.masks):
                self.grams[gram].add(entry.author)
            for _, _, text in printed_strings(program):
                self.strings[text].add(entry.author)
            if entry.before and Indel.distance(entry.before, entry.code) <= LARGEST_FIX:
                for change in _fixes(ParsedProgram(entry.before, language, fixed), program):
                    self.fixes[change].add(entry.author)
        self.donors = sorted(
            by_shape.values(), key=lambda donor: (None not in donor.authors, -len(donor.authors))
        )
        self.guards = _guards(self.donors)
        self._have_failed = {entry.author for entry in passing if entry.has_failed}
        self._outlines: dict[str | None, dict[Donor, str]] = {}
        self._usualness = Usualness(self.grams, frozenset())

    def voters(self, without: Authors, count: int) -> list[Donor]:
        """Programs to ask for the right answer: the solution, and others from usual to unusual.

        Students who never failed come first. Nobody repairs their work, so they can vote for all.
        """
        allowed = [donor for donor in self.donors if not donor.authors <= without]
        impartial = [donor for donor in allowed if not donor.authors <= self._have_failed]
        spread_out = impartial[:: max(1, len(impartial) // count)]
        return list(dict.fromkeys([*spread_out, *allowed]))[:count]

    def nearest(
        self, program: ParsedProgram, without: Authors, count: int, function: str | None = None
    ) -> list[ParsedProgram]:
        """The programs most like this one: as a whole, or in one function."""
        if function not in self._outlines:
            self._outlines[function] = {
                donor: _masked_outline(donor.program, function)
                for donor in self.donors
                if not function or function in donor.program.functions
            }
        outlines = self._outlines[function].items()
        choices = {donor: text for donor, text in outlines if not donor.authors <= without}
        if function:  # many programs are alike in one function
            choices = {donor: text for text, donor in {t: d for d, t in choices.items()}.items()}
        own = _masked_outline(program, function)
        # One measure finds the most in common, and the other the most alike in form.
        by_measure = [
            [donor for _, _, donor in process.extract(own, choices, scorer=scorer, limit=count)]
            for scorer in (Indel.distance, Levenshtein.distance)
        ]
        in_turn = dict.fromkeys(chain.from_iterable(zip(*by_measure, strict=True)))
        return [donor.program for donor in in_turn][:count]

    def usualness(self, without: Authors) -> "Usualness":
        return Usualness(self.grams, without) if without else self._usualness

    def past_fixes(self, without: Authors) -> list[tuple[Change, int]]:
        """The changes that took students from failing to passing, and how many made each."""
        counts = [(change, len(authors - without)) for change, authors in self.fixes.items()]
        return [(change, count) for change, count in counts if count]

    def usual_strings(self, without: Authors) -> list[str]:
        """Those that the solution prints, or many of the passing programs."""
        counts = {text: len(authors - without) for text, authors in self.strings.items()}
        least = max(2, max(counts.values(), default=0) / 4)
        return [text for text, n in counts.items() if n >= least or None in self.strings[text]]

    def usual_statements(
        self, function: str, without: Authors
    ) -> Iterator[tuple[ParsedProgram, Node, int]]:
        """Guards and returns that need only the function's parameters, and how many wrote each."""
        for program, statement, authors in self.guards.get(function, ()):
            if count := len(authors - without):
                yield program, statement, count


class Usualness(dict[str, float]):
    """For a run of `GRAM` masks, the log of how many authors of passing programs wrote it."""

    def __init__(self, grams: Mapping[str, set[str | None]], without: Authors) -> None:
        self.grams, self.without = grams, without
        self._of_stretch: dict[str, float] = {}

    def __missing__(self, gram: str) -> float:
        authors = self.grams.get(gram, ())
        count = len(authors) - sum(author in authors for author in self.without)
        self[gram] = usualness = math.log(count + UNSEEN)
        return usualness

    def gain(self, program: ParsedProgram, edit: Edit) -> float:
        """How much more usual the edit makes the code around it."""
        before = after = 0.0
        for first, last, tokens, _ in edit.splices:
            left = program.masks[max(0, first - GRAM + 1) : first]
            right = program.masks[last : last + GRAM - 1]
            before += self._of(left + program.masks[first:last] + right)
            after += self._of(left + "".join([t.mask for t in tokens]) + right)
        return (after - before) / len(edit.splices)

    def _of(self, masks: str) -> float:
        """Midway between the mean and the least over the runs."""
        if masks not in self._of_stretch:
            logs = [self[gram] for gram in _grams(masks)]
            self._of_stretch[masks] = (sum(logs) / len(logs) + min(logs)) / 2 if logs else 0.0
        return self._of_stretch[masks]


def _masked_outline(program: ParsedProgram, function: str | None) -> str:
    node = program.functions[function] if function else program.root
    return outline(program.masks[node.first : node.last])


def _without_comments(code: str, language: Language) -> str:
    sources = split_sources(code) or {"": code}
    return join_sources({path: strip_comments(text, language) for path, text in sources.items()})


def _grams(masks: str) -> list[str]:
    return [masks[start : start + GRAM] for start in range(len(masks) - GRAM + 1)]


def _shape(program: ParsedProgram) -> str:
    """The same for programs that differ only in their names and layout."""
    numbers: dict[object, int] = {}
    order = [numbers.setdefault(t.variable, len(numbers)) for t in program.tokens if t.variable]
    return program.masks + "".join(map(chr, order))


def _named_in(word: str, names: Names, public: str) -> set[str]:
    """Whom a token names: `ANYONE` where it is surely a person, else each one that it could be."""
    people: set[str] = set()
    for start, end, students, certain in names.find(word):
        text = word[start:end].lower()
        if text not in EVERYDAY_WORDS and not re.search(rf"(?i)\b{re.escape(text)}\b", public):
            people |= {ANYONE} if certain else students
    return people


def _fixes(failing: ParsedProgram, passing: ParsedProgram) -> Iterator[Change]:
    edits = differences(failing, passing)
    for group in by_statement(edits):
        change = learned_change(failing, group)
        if change and change.can_apply:
            yield change


def _guards(
    donors: Iterable[Donor],
) -> dict[str, list[tuple[ParsedProgram, Node, set[str | None]]]]:
    found: dict[str, dict[str, tuple[ParsedProgram, Node, set[str | None]]]] = defaultdict(dict)
    for donor in donors:
        program = donor.program
        for name, function in program.functions.items():
            body = function.child("body")
            for statement in body.statements if body else ():
                masks = program.masks[statement.first : statement.last]
                kind = statement.inner.kind
                if kind in ("if_statement", "return_statement") and LOCAL not in masks:
                    entry = found[name].setdefault(masks, (program, statement, set()))
                    entry[2].update(donor.authors)
    return {
        name: sorted(entries.values(), key=lambda entry: -len(entry[2]))[:MOST_GUARDS]
        for name, entries in found.items()
    }


def _literals(program: ParsedProgram, node: Node) -> list[str]:
    tokens = program.tokens[node.first : node.last]
    return [_bare(t.text) for t in tokens if t.text[:1] in ('"', "'") or inputs.is_number(t.text)]


def _bare(literal: str) -> str:
    """A literal without its quotes, sign or trailing zero, so that its spellings are equal."""
    text = literal.replace("\\n", "\n").replace("\\t", "\t").strip("\"'").strip()
    return text.lstrip("-").removesuffix(".0") if inputs.is_number(text) else text


def _shared_literals(programs: Sequence[tuple[str | None, ParsedProgram]]) -> set[str]:
    """Those that at least three authors, and a tenth of all, use: the problem calls for them."""
    uses = {(author, text) for author, p in programs for text in _literals(p, p.root)}
    least = max(3, len({author for author, _ in programs}) / 10)
    return {text for text, count in Counter(text for _, text in uses).items() if count >= least}


def _copies_a_test(
    program: ParsedProgram, examples: Sequence[Example], shared: set[str], public: str
) -> bool:
    """Whether the program holds a test's answer, or asks whether it was given a test's input."""
    own = set(_literals(program, program.root)) - shared - ORDINARY_LITERALS
    answers = Counter(_bare(example.expected) for example in examples)
    if any(answers[text] == 1 and text not in public for text in own):
        return True
    given = [[_bare(text) for text in example.literals] for example in examples]
    values = {text for literals in given for text in literals}
    for node in program.nodes:
        if node.role == "condition" or node.kind in ("dictionary", "switch_label"):
            words = {token.text for token in program.tokens[node.first : node.last]}
            if node.kind == "dictionary" or words & _EQUALITY:
                asked = _literals(program, node)
                if own & values & set(asked) or (len(asked) > 2 and asked in given):
                    return True
    return False
