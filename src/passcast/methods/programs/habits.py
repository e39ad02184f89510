"""A student's habits of style, and rewriting a program to follow them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from tree_sitter import Node

from passcast.methods.programs.choices import Choice, Edit, braces, names, spacing
from passcast.methods.programs.layout import indent, indent_unit
from passcast.syntax import Language, parse, splice, walk

Habits = dict[str, dict[str, float]]
"""For each habit, the evidence for each of its forms. One program gives a habit 1 in all."""

NAME_EVIDENCE = 1.6
"""A name used in one program may suit that problem alone, so a habit takes two."""
CACHED_PROGRAMS = 512
"""The same few programs are restyled for every student, so what is read off them is kept."""


def habits_of(code: str, language: Language) -> Habits:
    root = parse(code, language)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for choice in (*braces(root), *names(root), *spacing(root)):
        counts[choice.habit][choice.form] += 1
    if unit := indent_unit(code):
        counts["indent"][unit] = 1
    return {
        habit: {form: count / forms.total() for form, count in forms.items()}
        for habit, forms in counts.items()
    }


def blend(weighted: Iterable[tuple[float, Habits]]) -> Habits:
    total: Habits = {}
    for weight, habits in weighted:
        for habit, forms in habits.items():
            evidence = total.setdefault(habit, {})
            for form, share in forms.items():
                evidence[form] = evidence.get(form, 0) + weight * share
    return total


def restyle(code: str, language: Language, habits: Habits) -> str:
    """The same program, with the braces, names, spacing and indentation of the habits."""
    if "\\\n" in code:  # a continued line would not survive a new layout
        return code
    usual = {habit: max(forms, key=forms.__getitem__) for habit, forms in habits.items()}
    code = _apply(code, _edits(_choices(braces, code, language), usual))
    for habit, name in usual.items():
        if habit.startswith("name") and habits[habit][name] >= NAME_EVIDENCE:
            first = [c for c in _choices(names, code, language) if c.habit == habit][:1]
            code = _apply(code, _edits(first, usual))
    spaced = _apply(code, _edits(_choices(spacing, code, language), usual))
    laid_out = _indented(spaced, language, usual.get("indent", "    "))
    return laid_out if _shape(laid_out, language) == _shape(code, language) else code


@lru_cache(CACHED_PROGRAMS)
def _choices(
    find: Callable[[Node], Iterable[Choice]], code: str, language: Language
) -> tuple[Choice, ...]:
    return tuple(find(parse(code, language)))


@lru_cache(CACHED_PROGRAMS)
def _indented(code: str, language: Language, unit: str) -> str:
    return _apply(code, indent(parse(code, language), unit))


def _edits(choices: Iterable[Choice], usual: dict[str, str]) -> list[Edit]:
    changed = (c for c in choices if usual.get(c.habit, c.form) != c.form)
    return [edit for choice in changed for edit in choice.edits(usual[choice.habit])]


def _apply(code: str, edits: list[Edit]) -> str:
    return splice(code.encode(), [(start, end, new.encode()) for start, end, new in edits]).decode()


@lru_cache(CACHED_PROGRAMS)
def _shape(code: str, language: Language) -> tuple[tuple[int, int], ...]:
    return tuple((node.kind_id, node.child_count) for node in walk(parse(code, language)))
