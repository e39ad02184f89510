from dataclasses import replace

import networkx
import polars as pl
import pytest
from classroom import classroom

from passcast import UserError, read_course, write_course
from passcast.concepts import built_in_graph, graph_of, problem_concepts, read_graph, to_cypher
from passcast.concepts.graph import make_graph

OWN = "concept,topic,prerequisites,aliases\nBasics,start,,math\nRepeat,flow,math,loops; for\n"


def graph_from(*rows):
    columns = ["concept", "prerequisites", "aliases"]
    return make_graph(pl.DataFrame(rows, schema=columns, orient="row"))


def course_with(*concepts):
    course = classroom(1, problems=len(concepts))
    return replace(
        course, problems=course.problems.with_columns(concepts=pl.Series(concepts, dtype=pl.String))
    )


def test_the_built_in_graph_has_the_papers_size_and_one_root():
    graph = built_in_graph()
    assert (len(set(graph.topics.values())), len(graph.concepts)) == (11, 204)
    assert networkx.descendants(networkx.DiGraph(graph.edges), "variables") == (
        set(graph.concepts) - {"variables"}
    )


def test_each_real_tag_has_a_concept_of_its_own(shared):
    tags = pl.read_csv(shared / "data/codeforces-10x/problems.csv", infer_schema=False)["concepts"]
    summary = shared / "samples/codeworkout-tests/prompt_concept_summary.csv"
    for labels in (set(";".join(tags.drop_nulls()).split(";")), pl.read_csv(summary).columns[4:]):
        assert len(set(map(built_in_graph().node, labels)) - {None}) == len(labels) >= 18


def test_aliases_and_spellings_find_their_concept():
    graph = built_in_graph()
    assert graph.node("NestedIf") == graph.node(" Nested_Conditions ") == "nested conditions"
    assert [graph.node(tag) for tag in ("math", "Math%", "Math+-*/", "knitting")] == [
        "mathematics",
        "modulo",
        "arithmetic",
        None,
    ]
    assert graph.prerequisites("dp") == ["memoisation", "recurrences"]


def test_an_unknown_concept_becomes_a_node_of_its_own():
    course = course_with("dp;Dynamic Programming;Turtle art", "turtle-art;1-11;11-1", None)
    graph = graph_of(course)
    assert graph.concepts[204:] == ["Turtle art", "1-11", "11-1"]
    assert (graph.topics["Turtle art"], graph.prerequisites("Turtle art")) == ("other", [])
    assert problem_concepts(course).rows() == [
        ("p0", "dynamic programming"),
        ("p0", "Turtle art"),
        ("p1", "Turtle art"),
        ("p1", "1-11"),
        ("p1", "11-1"),
    ]
    assert problem_concepts(course_with(None)).is_empty()


def test_a_graph_in_the_course_folder_replaces_the_built_in_one(tmp_path, cli):
    write_course(course_with("loops", "dp"), tmp_path)
    (tmp_path / "graph.csv").write_text(OWN, encoding="utf-8")
    course = read_course(tmp_path)
    assert graph_of(course).edges == [("Basics", "Repeat")]
    assert problem_concepts(course)["concept"].to_list() == ["Repeat", "dp"]
    assert "In no topic: dp" in cli("graph", tmp_path).out


def test_a_graph_as_typed_in_a_spreadsheet_reads_the_same(tmp_path):
    typed = 'Concept;Topic;Prerequisites\na ;Flow;\nb;flow ;A\nc;FLOW;"a\nb"\n'
    (tmp_path / "graph.csv").write_text(typed, encoding="utf-16")
    graph = read_graph(tmp_path / "graph.csv")
    assert graph.topics == dict.fromkeys("abc", "Flow")
    assert graph.edges == [("a", "b"), ("a", "c"), ("b", "c")]


def test_one_error_lists_every_fault():
    with pytest.raises(UserError) as error:
        graph_from(("a", "b", None), ("b", "a; z", None), ("c", None, "A"), (None, "c", None))
    assert "row 'b': prerequisite 'z' has no row" in str(error.value)
    assert "row 'c': 'A' is already a name of 'a'" in str(error.value)
    assert "concept number 4 has no name" in str(error.value)


@pytest.mark.parametrize(
    ("rows", "cycle"),
    [([("a", "a", None)], "a -> a"), ([("a", "bee", None), ("b", "a", "bee")], "a -> b -> a")],
)
def test_a_cycle_is_spelled_out(rows, cycle):
    with pytest.raises(UserError, match=f"cycle: {cycle}"):
        graph_from(*rows)


def test_exports_hold_the_whole_graph(tmp_path, cli):
    table, graphml = tmp_path / "graph.csv", tmp_path / "graph.graphml"
    assert cli("graph", "-o", table, "-o", graphml).out.startswith("11 topics, 204 concepts")
    assert read_graph(table) == built_in_graph()
    read = networkx.read_graphml(graphml)
    read = networkx.relabel_nodes(read, dict(read.nodes(data="name")))
    assert set(read.edges) == set(built_in_graph().edges)
    assert dict(read.nodes(data="topic")) == built_in_graph().topics


def test_a_name_stays_text_in_cypher():
    graph = graph_from(("it's\n\\u0027", None, "x\\"), ("b", "x\\", None))
    name = r"'it\'s \\' + 'u0027'"
    assert to_cypher(graph).splitlines() == [
        rf"MERGE (c:Concept {{name: {name}}}) SET c.topic = 'other', c.aliases = ['x\\'];",
        "MERGE (c:Concept {name: 'b'}) SET c.topic = 'other', c.aliases = [];",
        f"MATCH (a:Concept {{name: {name}}}) MATCH (b:Concept {{name: 'b'}}) "
        "MERGE (a)-[:PREREQUISITE_OF]->(b);",
    ]


def test_mistakes_end_in_a_message(tmp_path, cli):
    (tmp_path / "bad.csv").write_text("name,topic\nloops,flow\n", encoding="utf-8")
    assert "bad.csv needs a column 'concept'" in cli("graph", tmp_path / "bad.csv").err
    assert ".graphml or .cypher" in cli("graph", "-o", tmp_path / "graph.png").err
