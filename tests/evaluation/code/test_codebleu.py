import math
import subprocess
import sys

import pytest

from passcast.evaluation.code import codebleu, distinct_across, distinct_within
from passcast.syntax import parse
from passcast.syntax.dataflow import dataflow

PROGRAMS = {
    "java": "int f(int a) { int b = a + 1; if (b > 2) b -= a; return b; }",
    "python": "def f(a):\n    b = a + 1\n    for c in a:\n        b += c\n    return b",
    "c": "int f(int a) { int b; b = a + 1; while (b) b = b / a; return b; }",
    "cpp": "int f(std::vector<int> a) { int b; b = a.size() + 1; return b; }",
}


def test_each_part_on_paper():
    score = codebleu(["int a = b ; int c = d ; return a ;"], ["int a = b ;"], "java")
    # All 5 words match, but 13 were wanted. Three keywords weigh 1, and other words 0.2.
    assert score.ngram == pytest.approx(math.exp(1 - 13 / 5))
    assert score.weighted_ngram == pytest.approx((1.8 / 5 * 4 / 12 * 3 / 11 * 2 / 10) ** 0.25)
    # Each declaration has 3 inner nodes; the return and the root are not found.
    assert score.syntax == 6 / 8
    # a <- b, b, c <- d, d and a <- a: the first two are found.
    assert score.dataflow == 2 / 5
    assert score.total == pytest.approx(sum(score[1:]) / 4)


@pytest.mark.parametrize(("language", "code"), PROGRAMS.items())
def test_a_copy_scores_1_and_an_empty_forecast_0(language, code):
    assert codebleu([code], [code], language) == (1, 1, 1, 1, 1)
    assert codebleu([code], [" \n"], language) == (0, 0, 0, 0, 0)


@pytest.mark.parametrize(("language", "code"), PROGRAMS.items())
def test_names_matter_to_the_words_alone(language, code):
    score = codebleu([code], [code.replace("b", "total")], language)
    assert (score.syntax, score.dataflow) == (1, 1)
    assert score.ngram < 0.6


def test_no_matching_flow_counts_0_and_no_flow_to_match_is_left_out():
    assert codebleu(["x = y"], ["pass"], "python").dataflow == 0
    score = codebleu(["print ( 1 , 2 )"], ["print ( 1 , 2 )"], "python")
    assert (score.total, score.dataflow) == (1, None)
    assert codebleu(["a b c d e f"], ["a b c d e f"], None) == (1, 1, 1, None, None)


def test_flows_on_paper():
    flows = dataflow(parse("a, b = 1, c\nif a: d = b\nelse: e = 0\nreturn d", "python"))
    number = {name: n for n, name in enumerate(["1", "a", "c", "b", "d", "0", "e"])}
    expected = ["a=1", "b=c", "1", "c", "a<a", "d=b", "b<b", "e=0", "0", "d<d"]
    assert flows == [(number[f[0]], "=" in f, tuple(number[n] for n in f[2:])) for f in expected]


def test_the_score_does_not_depend_on_the_hash_seed():
    arguments = [PROGRAMS["java"]], ["int f(int x) { int y = x * x + 1; return y; }"], "java"
    script = f"from passcast.evaluation.code import codebleu; print(codebleu(*{arguments!r}))"
    elsewhere = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert elsewhere.strip() == str(codebleu(*arguments))


def test_deep_nesting_is_scored():
    code = "void f(int a) { " + "while (a > 0) " * 3000 + "a = a - 1; }"
    assert codebleu([code], [code], "java").total == 1


def test_dist_n_on_paper():
    programs = [["a", "b", "a", "b"], ["a", "c"], []]
    assert distinct_within(programs, 1) == pytest.approx((2 / 4 + 1 + 0) / 3)
    assert distinct_across(programs, 1) == 3 / 6
    assert distinct_across(programs, 2) == 3 / 4
