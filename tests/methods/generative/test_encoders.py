import polars as pl
import pytest
import torch

from passcast.methods.generative.astnn import MOST_STATEMENTS, Astnn, statement_trees
from passcast.methods.generative.code2vec import PathAttention, path_contexts
from passcast.methods.generative.symbols import symbol

PROGRAMS = {
    "python": "def f(x):\n    if x > 1:\n        return x\n    return 0\n",
    "java": "public int f(int x) { if (x > 1) { return x; } return 0; }",
    "c": "int f(int x) { if (x > 1) { return x; } return 0; }",
    "cpp": "int f(int x) { if (x > 1) { return x; } return 0; }",
    None: "f x\n  | x > 1 = x\n  | otherwise = 0",
}


def symbols(*names):
    return tuple(map(symbol, names))


def vectors(*programs, language="python"):
    torch.manual_seed(0)
    rows = pl.DataFrame({"code": programs}).with_columns(language=pl.lit(language, pl.String))
    return torch.tensor(Astnn(64).encode(rows).to_numpy())


def test_each_node_of_a_statement_gathers_its_subtree():
    module, statement = statement_trees("return a + 1  # note", "python")
    assert module == (symbols("module"),)
    assert statement == (
        symbols("return_statement", "return", "binary_operator", "a", "+", "1"),
        symbols("return"),
        symbols("binary_operator", "a", "+", "1"),
        symbols("a"),
        symbols("+"),
        symbols("1"),
    )


def test_nested_statements_get_trees_of_their_own():
    roots = [tree[0][0] for tree in statement_trees("while a:\n    break\npass", "python")]
    kinds = "module", "while_statement", "block", "break_statement", "pass_statement"
    assert tuple(roots) == symbols(*kinds)


@pytest.mark.parametrize("language", PROGRAMS)
def test_both_encoders_notice_a_changed_operator_even_in_broken_code(language):
    for code in (PROGRAMS[language], PROGRAMS[language] + " ) } else ("):
        changed = code.replace(">", "<")
        assert not torch.allclose(*vectors(code, changed, language=language))
        assert path_contexts(code, language, 999) != path_contexts(changed, language, 999)


@pytest.mark.parametrize("language", ["python", "java", "c", "cpp"])
def test_astnn_ignores_the_names_of_variables(language):
    code = PROGRAMS[language]
    assert statement_trees(code, language) == statement_trees(code.replace("x", "n"), language)


def test_a_programs_vector_ignores_its_neighbours_and_missing_code_is_zero():
    together = vectors("x = 1", PROGRAMS["python"] * 3, None)
    torch.testing.assert_close(together[0], vectors("x = 1")[0])
    assert together[0].any()
    assert not together[2].any()


def test_paths_join_each_two_tokens_through_their_lowest_common_node():
    assert path_contexts("a < 1", "python", 9) == [
        symbols("a", "identifier ^comparison_operator <", "<"),
        symbols("a", "identifier ^comparison_operator integer", "1"),
        symbols("<", "< ^comparison_operator integer", "1"),
    ]


@pytest.mark.parametrize(
    "code", ["x = " + "(" * 5000 + "1" + ")" * 5000, "x = 1\n" * 50_000], ids=["deep", "long"]
)
def test_huge_programs_are_read_within_bounds(code):
    assert len(statement_trees(code, "python")) <= MOST_STATEMENTS
    assert len(path_contexts(code, "python", 50)) <= 50


def test_attention_runs_over_one_programs_real_paths():
    torch.manual_seed(0)
    attention = PathAttention(4, 2)
    contexts, outcomes = torch.randint(1, 99, (3, 5, 3)), torch.randn(3, 2)
    contexts[0, 2:] = contexts[2] = 0
    together = attention(contexts, outcomes)
    torch.testing.assert_close(together[:1], attention(contexts[:1, :2], outcomes[:1]))
    assert not together[2].any()
