from random import Random

import numpy as np
import pytest

from passcast.suggestions.domain import Domain
from passcast.suggestions.grammar import Grammar
from passcast.suggestions.limits import StatedLimits
from passcast.suggestions.python_tests import calls_with_values
from passcast.suggestions.set_cover import best_cover
from passcast.suggestions.trees import read_code, read_lines
from passcast.suggestions.variation import Constants, Variation, constants_in

TIE = "two items with the same number"


def drawn(examples, constants=((), ())):
    random = Random(0)
    variation = Variation(Grammar(examples), Constants(*map(list, constants)), random)
    trees = [variation.varied(random.choice(examples), random.randint(1, 4)) for _ in range(300)]
    return {str(tree) for tree in [*trees, *variation.smaller(examples[0])]}


@pytest.mark.parametrize(
    "text",
    [
        "f(1, (2,), (3 + 4) * 2, key=-1.5)",
        "{'a': [1, 2], 'b, c': ()}, None",
        'new int[][] {{1, 2}, {}}, new int[3], 5L, \'x\', "a\\"b"',
        "s = Stack(); s.push(3); s.pop()",
        "x = [1]\nlen(x)-1",
        "[" * 50 + "]" * 50,
    ],
)
def test_code_is_written_as_it_was_read(text):
    assert str(read_code(text)) == text


def test_lists_change_their_length_and_records_keep_it():
    examples = [read_code('[("F", 19), ("M", 23)], 2'), read_code('[("M", 30)], 1')]
    values = [eval(text) for text in drawn(examples)]
    assert {0, 1, 2, 3} <= {len(people) for people, _ in values}
    assert {tuple(map(type, person)) for people, _ in values for person in people} == {(str, int)}
    assert {sex for people, _ in values for sex, _ in people} == {"F", "M"}


@pytest.mark.parametrize(
    "texts",
    [
        ["3\n5 1 9\n", "2\n4 4\n"],
        ["3\n5\n1\n9\n", "2\n4\n7\n"],
        ["3 5 1 9\n", "2 4 7\n"],
    ],
)
def test_a_count_follows_its_list(texts):
    inputs = [text.split() for text in drawn(read_lines(texts))]
    assert all(int(count) == len(rest) for count, *rest in inputs)
    assert len(set(map(len, inputs))) > 4


def test_an_end_mark_and_the_commands_stay():
    texts = ["push 3\npop\nquit\n", "push 1\npush 2\npop\npop\nquit\n"]
    inputs = [text.splitlines() for text in drawn(read_lines(texts))]
    assert {lines[-1] for lines in inputs} == {"quit"}
    assert {line.split()[0] for lines in inputs for line in lines[:-1]} == {"push", "pop"}


def test_the_boundaries_in_programs_and_statement_are_tried():
    constants = constants_in("Up to 60.", [("def f(x): return x > 85", "python")])
    assert {"60", "61", "84", "85", "86"} <= drawn([read_code("3")], constants)


@pytest.mark.parametrize(
    ("tests", "statement", "text", "found"),
    [
        (["[1, 2]"], "", "[]", {("an empty list or text", False, False)}),
        (["[1, 2]"], "A non-empty list.", "[]", {("an empty list or text", False, True)}),
        (["[1, 2]"], "", "[2, 1]", {("a list out of order", False, False)}),
        (["[1, 2, 3, 4]", "[1, 5, 7, 9]"], "", "[2, 1]", {("a list out of order", True, False)}),
        (["4", "2"], "", "-1", {("a negative number", True, True)}),
        (
            ['[("a", 1), ("b", 2)]'],
            "No two are as old.",
            '[("a", 2), ("b", 2)]',
            {(TIE, False, True)},
        ),
        (["1", "2"] * 3, "", "3", {("a larger number", False, True)}),
        (["4", "-2"], "", "-1", set()),
    ],
)
def test_novelties(tests, statement, text, found):
    domain = Domain(Grammar(list(map(read_code, tests))), statement, 0)
    assert {(n.trait.words, *n[1:]) for n in domain.novelties(read_code(text))} == found


def test_the_cover_drops_a_greedy_choice_that_later_ones_replace():
    catches = np.array([[1, 1, 0], [1, 1, 0], [0, 1, 0], [1, 0, 1], [1, 0, 1], [0, 0, 1]], bool)
    assert sorted(best_cover(catches, np.ones(6), np.ones(3), 5)) == [1, 2]
    assert best_cover(catches, np.ones(6), np.ones(3), 1) == [0]


def test_an_expression_keeps_its_form():
    for text in drawn(read_lines(["8 + 1\n", "9 - 3 + 2\n"])):
        words = text.split()
        assert len(words) in (3, 5)
        assert set(words[1::2]) <= {"+", "-"}


def test_one_number_can_count_two_lists():
    examples = read_lines(["3\n5 1 9\n6 2 4\n", "2\n4 4\n8 7\n"])
    grammar = Grammar(examples)
    [_, _, unequal] = read_lines([*map(str, examples), "2\n4 4\n1\n"])
    assert grammar.adds_up(examples[0])
    assert not grammar.adds_up(unequal)


def test_dates_and_lists_with_commas_keep_their_form():
    dates = drawn([read_code('"2024-01-05"'), read_code('"1999-12-31"')])
    assert dates == {f'"{y}-{m}-{d}"' for y in (2024, 1999) for m in ("01", 12) for d in ("05", 31)}
    lists = drawn(read_lines(["1,2,3\n", "4,5\n"])) - {"\n"}
    assert len({len(list(map(int, text.split(",")))) for text in lists}) > 4


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test_a.py", "def test():\n    xs = [1, 2]\n    assert f(xs, 3) == 0\n"),
        ("test_a.py", "XS = [1, 2]\nclass TestF:\n    def test(self):\n        f(XS, 3)\n"),
        ("test_a.py", "@mark.parametrize('xs', [[1, 2]])\ndef test(xs):\n    f(xs, 3)\n"),
        (
            "test_a.py",
            "R = [param([1, 2], 3)]\n@m.parametrize(('a', 'b'), R)\ndef t(a, b): f(a, b)",
        ),
        ("a.doctest", ">>> f([1,\n...    2], 3)\n0\n"),
    ],
)
def test_a_test_files_calls_are_written_out(path, text):
    assert "f([1, 2], 3)" in calls_with_values(path, text)


def test_while_there_is_room_no_program_is_given_up_for_a_safer_input():
    catches = np.array([[True, True], [True, False]])
    chosen = best_cover(catches, np.array([10.0, 1.0]), np.array([0.8, 1.0]), 5)
    assert catches[:, chosen].any(axis=1).all()


@pytest.mark.parametrize(
    "parameters",
    ["xs: dict[int, int], n=1", "int xs[], int n", "const std::map<int, int>& xs, int n"],
)
@pytest.mark.parametrize(
    ("statement", "refused"),
    [
        ("Assume that n >= 0. Return 0 if n > 2.", ["[1], -1"]),
        ("Write f(xs, n), where 0 ≤ n < len(xs).", ["[1], -1", "[], 0", "[1, 2], 50"]),
        ("Constraints:\n\n- `1 <= xs.length <= 9`\n- `n <= 10`", ["[], 0", "[1, 2], 50"]),
        ("Return true if n > 0.", []),
        ("It is always 0 if n > 0.", []),
        ("Assume n > 1.", []),  # the test breaks it
        ("Assume n <= 10^9, n <= 1,000, n < 2 * 100 and 100 - n > 0.", []),
    ],
)
def test_the_limits_that_a_statement_promises(parameters, statement, refused):
    limits = StatedLimits(statement, {"f": parameters}, [read_code("f([5, 6], 1)")])
    inputs = ["[1], -1", "[], 0", "[1, 2], 50"]
    assert [text for text in inputs if not limits.allow(read_code(f"f({text})"))] == refused
