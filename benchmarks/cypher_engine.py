"""Load the exported Cypher twice into FalkorDB, and check the result against the GraphML.

    passcast graph -o graph.cypher -o graph.graphml
    python benchmarks/cypher_engine.py graph.cypher graph.graphml

It needs Python 3.12 or later with `falkordblite` and `networkx`, and does not import passcast.
"""

import sys
import tempfile
from pathlib import Path

import networkx
from redislite.falkordb_client import FalkorDB

cypher, graphml = map(Path, sys.argv[1:])
with tempfile.TemporaryDirectory() as folder:
    database = FalkorDB(f"{folder}/graph.db")
    engine = database.select_graph("concepts")
    for statement in cypher.read_text(encoding="utf-8").splitlines() * 2:
        engine.query(statement)
    nodes = engine.query("MATCH (c:Concept) RETURN c.name, c.topic").result_set
    edges = engine.query("MATCH (a)-[:PREREQUISITE_OF]->(b) RETURN a.name, b.name").result_set
    database.close()

expected = networkx.read_graphml(graphml)
names = dict(expected.nodes(data="name"))
assert sorted(nodes) == sorted([names[node], topic] for node, topic in expected.nodes(data="topic"))
assert sorted(edges) == sorted([names[before], names[after]] for before, after in expected.edges)
print(f"The engine holds the same {len(nodes)} concepts and {len(edges)} edges.")
