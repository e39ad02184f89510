import ast
import subprocess
import sys
from pathlib import Path

import passcast

LAYERS = [
    "errors logistic progress terms",
    "storage workers",
    "course pages",
    "syntax",
    "concepts grading situation",
    "repairs",
    "simulation",
    "importers methods",
    "warning level",
    "evaluation insights suggestions",
    "report live figures feedback",
    "server demo drafts",
    "cli",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
TOP = LEVEL["cli"]


def imported_packages(source):
    """The parts of passcast that the source imports. The top-level API counts as `passcast`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for top, part, *_ in (f"{name}.".split(".") for name in names):
            if top == "passcast":
                yield part if part in LEVEL else "passcast"


def test_every_form_of_import_is_seen():
    source = """
import passcast
import passcast.report.page
from passcast import insights, fit
from passcast.course.ids import known
import polars
"""
    assert list(imported_packages(source)) == [
        "passcast",
        "report",
        "insights",
        "passcast",
        "course",
    ]


def test_each_package_imports_only_from_those_below_it():
    root = Path(passcast.__file__).parent
    upward = []
    for path in set(root.rglob("*.py")) - set(root.glob("__*.py")):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        for other in imported_packages(path.read_bytes()):
            if other != own and LEVEL.get(other, TOP - 0.5) >= LEVEL[own]:
                upward.append(f"{path.relative_to(root)} imports {other}")
    assert upward == []


def test_the_base_install_loads_no_extra():
    probe = "import sys, passcast.report, passcast.methods.auto; from passcast import *"
    probe += "; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True)
    assert not {"torch", "transformers", "fastapi", "ray"} & set(run.stdout.split())


def test_a_missing_extra_is_named_with_its_command(cli, monkeypatch, tmp_path):
    (tmp_path / "submissions.csv").write_text("student,problem,verdict\na,x,pass\n")
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "passcast.methods.neural.dkt", raising=False)
    run = cli("fit", tmp_path, "-o", tmp_path / "model", "--method", "dkt")
    assert 'pip install ".[neural]"' in run.err
