import io
import json
import re
import subprocess
import sys
from importlib.metadata import version

import polars as pl
import pytest
import typer
from classroom import classroom

from passcast import demo_course, write_course
from passcast.cli import app

HEADER = "student,problem,verdict\n"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    write_course(classroom(24), folder)
    return folder


def bare_course(folder, rows):
    (folder / "submissions.csv").write_text(HEADER + "\n".join(rows))
    return folder


def test_fit_predict_and_replay(cli, course, tmp_path):
    model = tmp_path / "model"
    assert "programs" not in cli("fit", course, "-o", model).err
    out = cli("predict", model, course, "--student", "007", "--problem", "p3").out
    table = pl.read_csv(io.StringIO(out), infer_schema=False)
    assert table.columns == ["student", "problem", "test", "probability"]
    assert table["student", "test"].rows() == [("007", test) for test in (None, "t0", "t1", "t2")]

    replay = cli("replay", model, course, "-o", tmp_path / "past.parquet")
    assert "24 of these students were in the fit" in replay.err
    past = pl.read_parquet(tmp_path / "past.parquet")
    assert past.columns == [*table.columns, "step", "passed"]
    assert past.height == 24 * 12 * 4
    assert "fit it with --code" in cli("replay", model, course, "--code").err


def test_a_model_holds_programs_only_when_asked_and_says_so(cli, course, tmp_path):
    def holds_programs():
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        return any(b"def echo" in path.read_bytes() for path in files)

    assert "holds students' programs" in cli("fit", course, "-o", tmp_path, "--code").err
    assert holds_programs()
    run = cli("predict", tmp_path, course, "--problem", "p3", "--code")
    assert "def echo" in run.out
    assert "simulated" in run.err
    cli("fit", course, "-o", tmp_path)
    assert not holds_programs()


@pytest.mark.parametrize("split", ["student", "problem", "time"])
@pytest.mark.parametrize("horizon", ["step", "assignment"])
def test_evaluate_puts_the_item_mean_beside_each_method(cli, course, split, horizon):
    options = ["--split", split, "--horizon", horizon, "--holdout", 0.4, "--json"]
    baseline, auto = json.loads(cli("evaluate", course, *options).out)
    assert (baseline["method"], auto["method"]) == ("item-mean", "auto")
    assert baseline["rows"] == auto["rows"]
    assert baseline["within_item_auc"] == 0.5
    assert auto["problem_auc"] > baseline["problem_auc"]


def test_nothing_but_passes_gives_high_chances_and_no_auc(cli, tmp_path):
    folder = bare_course(tmp_path, [f"s{s},p{p},pass" for s in range(6) for p in range(4)])
    assert "undefined" in cli("evaluate", folder).out
    cli("fit", folder, "-o", tmp_path / "model")
    out = cli("predict", tmp_path / "model", folder, "--problem", "p1", "--problem", "new").out
    assert pl.read_csv(io.StringIO(out))["probability"].is_between(0.85, 1, "none").all()


@pytest.mark.parametrize("rows", [["a,x,wrong"], ["a,x,pass", "a,y,wrong", "a,z,pass"]])
def test_one_student_can_be_fitted_but_not_evaluated(cli, tmp_path, rows):
    folder = bare_course(tmp_path, rows)
    cli("fit", folder, "-o", tmp_path / "model")
    out = cli("predict", tmp_path / "model", folder, "--problem", "next").out
    assert 0.1 < pl.read_csv(io.StringIO(out))["probability"].item() < 0.9
    assert cli("evaluate", folder).status == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "best"], "Choose from: auto"),
        (["--set", "depth=3"], "depth"),
        (["--set", "depth"], "KEY=VALUE"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--method", "irt", "--code"], "does not forecast code"),
    ],
)
def test_a_mistake_ends_in_one_message(cli, course, tmp_path, options, cause):
    run = cli("fit", course, "-o", tmp_path / "model", *options)
    assert run.status == 1
    assert cause in run.err.splitlines()[-1]
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("part", ["model.json", "state/auto.json", "state/auto.safetensors"])
def test_a_damaged_model_is_named(cli, course, tmp_path, part):
    cli("fit", course, "-o", tmp_path)
    (tmp_path / part).write_text("{}")
    assert "is damaged" in cli("predict", tmp_path, course).err


def test_help_loads_no_heavy_library():
    probe = "import sys, passcast.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "polars", "pydantic", "torch"} & set(loaded.split())


def test_help_opens_on_the_teachers_path_and_places_every_command(cli):
    listed = re.findall(r"^  ([a-z][\w-]*)  ", cli("--help").out, re.MULTILINE)
    assert listed[:3] == ["demo", "import", "report"]
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
    assert "..." not in cli("--help").out.partition("Options:")[2]


def test_the_version_is_printed(cli):
    assert cli("--version").out == f"passcast {version('passcast')}\n"


def test_evaluate_prints_one_table_with_a_column_for_each_method(cli, course):
    header, *rows = cli("evaluate", course, "--method", "irt", "--folds", 2).out.splitlines()
    assert header.split() == ["item-mean", "irt"]
    [within] = [row for row in rows if row.startswith("within_item_auc")]
    assert within[header.index("item-mean") :].startswith("0.500 [0.500, 0.500]")
    assert re.fullmatch(r"0\.\d+ \[.*\]", within[header.index("irt") :])


def test_a_mistyped_student_gets_one_answer_from_every_command(cli, tmp_path):
    folder = tmp_path / "course"
    write_course(demo_course(3, earlier=3), folder)
    cli("fit", folder, "-o", tmp_path / "model", "--method", "irt")
    commands = [[name, tmp_path / "model"] for name in ("predict", "mastery", "recommend")]
    cli("fit", folder, "-o", tmp_path / "with-code", "--code")
    others = [["hint"], ["likely-bugs"], ["feedback", "-o", tmp_path / "sheets"]]
    others.append(["cases", "-o", tmp_path / "cases.html", tmp_path / "with-code"])
    for command in [*commands, *others]:
        run = cli(*command, folder, "--student", "sin-005")
        assert (run.status, run.err.splitlines()[-1]) == (
            1,
            "error: The course has no student 'sin-005'. The nearest is 'sim-005'.",
        )
    staff = cli("import", folder, "-o", tmp_path / "copy", "--staff", "sin-005")
    assert "The nearest is 'sim-005'." in staff.err
    for command in commands[:2]:
        typed, listed = (
            cli(*command, folder, "--student", student).out for student in ("SIM-005", "sim-005")
        )
        assert typed == listed != ""


def test_a_missing_file_is_named_in_plain_words(cli, tmp_path):
    missing = tmp_path / "graph.csv"
    assert cli("graph", missing).err == f"error: {missing}: No such file or directory.\n"
