"""What commit 2adde55 stored opens whole. It is simulated: see `released/class/write.py`."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from passcast import Live, load_model, read_course, write_course
from passcast.live import snapshot


@pytest.fixture
def released(tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / "released/class", tmp_path / "class"))


def test_a_model_forecasts_as_it_did_and_saves_without_guessable_digests(released):
    course, expected = (
        read_course(released / "course"),
        pl.read_parquet(released / "replay.parquet"),
    )
    guess = hashlib.sha256(b"sim-005").hexdigest()[:16]
    for is_guessable in (True, False):
        assert (guess in (released / "model/model.json").read_text()) == is_guessable
        model = load_model(released / "model")
        found = model.replay(course, code=True)
        assert_frame_equal(found.drop("code", "failing_code"), expected.drop("code"), abs_tol=1e-6)
        assert (found["code"] == expected["code"]).mean() > 0.9  # tests' chances now count too
        assert found["failing_code"].count() > 0
        assert model.students_in_fit(course.of_students(["sim-005", "nobody"])) == 1
        model.save(released / "model")


def test_a_course_and_its_store_keep_every_cell_through_a_rewrite(released):
    write_course(read_course(released / "course"), released / "course")
    now = snapshot(read_course(released / "course"), released / "live.sqlite")
    for name, table in now.tables.items():
        then = pl.read_parquet(released / f"snapshot-{name}.parquet")
        if name == "tests":  # an old post no longer reveals a test that the course hides
            first_hidden = (
                then["test"] == read_course(released / "course").tests.filter("hidden")["test"][0]
            )
            assert not then.filter(first_hidden)["hidden"][0]
            then = then.with_columns(then["hidden"].scatter(first_hidden.arg_true()[0], True))
        assert_frame_equal(table.select(then.columns), then)


def test_a_store_takes_rejudges_and_yields_to_edits_from_then_on(released):
    course, model = read_course(released / "course"), load_model(released / "model")
    rejudge = {"submission": "j0", "student": "sim-005", "problem": "two-sum", "verdict": "pass"}
    with Live(model, course, released / "live.sqlite") as live:
        assert live.course().problems["title"][0] == "Posted"
        assert live.submit(rejudge)
    edited = replace(course, problems=course.problems.with_columns(title=pl.lit("Edited")))
    with Live(model, edited, released / "live.sqlite") as live:
        assert live.course().problems["title"][[0, -1]].to_list() == ["Edited", "Two sum"]
        assert live.course().attempts.filter(problem="two-sum")["passed"].to_list() == [False, True]
