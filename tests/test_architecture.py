import ast
import subprocess
import sys
from pathlib import Path

import passcast

LAYERS = [
    "errors progress terms",
    "storage workers",
    "course",
    "syntax",
    "concepts grading",
    "importers methods",
    "evaluation insights",
    "report live figures",
    "server demo",
    "cli",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def test_each_package_imports_only_from_those_below_it():
    root = Path(passcast.__file__).parent
    upward = []
    for path in set(root.rglob("*.py")) - set(root.glob("__*.py")):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("passcast."):
                other = node.module.split(".")[1]
                if other != own and LEVEL[other] >= LEVEL[own]:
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
