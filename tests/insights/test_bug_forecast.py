import io
from dataclasses import replace

import polars as pl
import pytest
from bug_histories import diagnosed, random_class
from lessons import fixed_model
from polars.testing import assert_frame_equal

import passcast
from passcast import UserError, make_course
from passcast.grading import sandbox_problem
from passcast.insights.bug_forecast import (
    Failures,
    backtest,
    beats_the_class,
    chances,
    class_chances,
    personal_chances,
)
from passcast.insights.bug_forecast.chances import SIMULATED

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")


def failures_of(histories):
    return Failures.of(*diagnosed(histories))


def by_key(table, column="chance"):
    return dict(table["key", column].rows())


@pytest.fixture
def round_settings(monkeypatch):
    for name, value in {
        "PRIOR_FAILURES": 4,
        "SIMULATED_SHARE": 0.5,
        "UNSIMULATED_WEIGHT": 0.5,
        "NAMED_SHARE": 0.5,
        "PRIOR_BUGS": 1,
        "PRIOR_CATEGORY_BUGS": 1,
    }.items():
        monkeypatch.setattr(chances, name, value)


FOUR = failures_of(
    {
        "s0": {"p": "a", "q": "b"},
        "s1": {"p": "a", "q": "b"},
        "s2": {"p": "vague", "q": "b"},
        "s3": {"p": "15 for 16", "q": "a"},
        "s4": {"p": None, "q": None},
    }
)


def test_a_tried_problem_on_paper(round_settings):
    # On q, a is 1 of 4 + 4 and b is 3 of 4 + 4. A vague bug counts only as a failure.
    expected = {"a": (2 + 4 / 8) / 8, "b": (0 + 4 * 3 / 8) / 8, "15 for 16": 1 / 8}
    assert by_key(class_chances(FOUR, ["p"])) == pytest.approx(expected)


def test_a_new_problem_on_paper(round_settings):
    assert by_key(class_chances(FOUR, ["new"])) == pytest.approx({"a": 3 / 12, "b": 3 / 12})
    simulated = pl.DataFrame([("new", "a", "a", "mistake", 0.1)], SIMULATED, orient="row")
    # The rates are 5/12 and 3/12, and b has half its weight as no attempt makes it.
    expected = {"a": 8 / 12 * (1 + 5 / 6.5) / 2, "b": 8 / 12 * (1.5 / 6.5) / 2}
    assert by_key(class_chances(FOUR, ["new"], simulated)) == pytest.approx(expected)
    nobody = FOUR.where(pl.lit(False))
    assert by_key(class_chances(nobody, ["new"], simulated)) == {"a": 0.5}


@pytest.mark.parametrize(
    ("statements", "inputs"),
    [
        ([None] * 3, ['"ab", "c"', "new int[] {1, 2}, 3", "'x 1', 'y'"]),
        (["Reverse the word.", "Add the numbers.", "Shorten the word."], [None] * 3),
    ],
)
def test_a_new_problem_expects_the_bugs_of_the_problems_that_are_like_it(statements, inputs):
    problems = pl.DataFrame({"problem": ["alike", "unlike", "new"]})
    course, diagnoses = diagnosed(
        {"s0": {"alike": "a", "unlike": "b"}, "s1": {"alike": "a", "unlike": "b"}}
        | {"s2": {"unlike": "b"}},
        problems=problems.with_columns(statement=pl.Series(statements, dtype=pl.String)),
        tests=problems.with_columns(test=pl.lit("t"), input=pl.Series(inputs, dtype=pl.String)),
    )
    found = by_key(class_chances(Failures.of(course, diagnoses), ["new"]))
    assert found["a"] > found["b"]
    assert found["a"] + found["b"] == pytest.approx(5 / (5 + chances.PRIOR_FAILURES))


def test_simulated_attempts_do_not_displace_what_they_cannot_make(round_settings):
    failures = failures_of({"s0": {"p": "no semicolon"}, "s1": {"p": "a"}})
    simulated = pl.DataFrame([("new", "b", "b", "mistake", 1.0)], SIMULATED, orient="row")
    assert by_key(class_chances(failures, ["new"], simulated))["no semicolon"] == 1 / (2 + 4)


def test_a_students_own_mistakes_on_paper(round_settings):
    rates = pl.DataFrame({"problem": list("ppqq"), "key": list("abab"), "chance": 0.25})
    rates = rates.with_columns(heading="key", category=pl.lit("mistake"))
    queries = pl.DataFrame({"student": ["s0", "s4"], "problem": "q", "seen": 1})
    found = personal_chances(rates, FOUR, queries)
    category = (1 + 1) / (0.5 + 1)
    odds = {"a": (1 + category) / 1.25 / 3, "b": category / 1.25 / 3}
    expected = {key: value / (1 + value) for key, value in odds.items()}
    assert by_key(found.filter(student="s0"), "personal") == pytest.approx(expected)
    assert by_key(found.filter(student="s0"), "made") == {"a": 1, "b": 0}
    assert by_key(found.filter(student="s4"), "personal") == {"a": 0.25, "b": 0.25}


@pytest.mark.parametrize("as_new", [False, True])
def test_the_backtest_finds_habits_only_where_there_are_some(as_new):
    hits = backtest(failures_of(random_class(0.7)), as_new)
    assert hits.height == 60 * 5
    assert beats_the_class(hits)
    # With any sight of the scored bug, the forecast would beat the 3 in 12 of a guess.
    hits = backtest(failures_of(random_class(0)), as_new)
    assert not beats_the_class(hits)
    assert hits.select("personal", "for_class", "commonest").mean().to_numpy().max() < 0.32


def test_a_new_problems_own_bugs_are_hidden_from_its_backtest():
    alike = failures_of({f"s{n}": {p: f"bug of {p}" for p in "pqr"} for n in range(9)})
    guesses = ["personal", "for_class", "commonest"]
    assert backtest(alike, as_new=False)[guesses].to_numpy().all()
    assert not backtest(alike, as_new=True)[guesses].to_numpy().any()


def test_a_forecast_knows_nothing_of_the_step_or_later_ones():
    histories = random_class(0.7)
    rates = class_chances(failures_of(histories), histories["s0"])
    queries = pl.DataFrame({"student": "s0", "problem": "p3", "seen": 3})

    def forecast(**changes):
        return personal_chances(rates, failures_of({"s0": histories["s0"] | changes}), queries)

    assert_frame_equal(forecast(), forecast(p3="bug 7", p4="bug 7", p5=None))
    assert not forecast().equals(forecast(p2="bug 7"))


def test_a_few_lucky_students_do_not_make_a_forecast_personal():
    def hits(lucky):
        students = [f"s{number}" for number in range(lucky)]
        return pl.DataFrame({"student": students, "personal": True, "for_class": False})

    assert [beats_the_class(hits(lucky)) for lucky in (1, 5, 6)] == [False, False, True]


RIGHT = "def f(x):\n    if x < 0:\n        return -x\n    return x\n"
PRINTS = RIGHT.replace("return x", "print(x)")
STUB = "def f(x):\n    pass\n"


@pytest.fixture(scope="module")
def course():
    """Only ann and bo have yet to begin `tried`, and nobody has begun `new`."""
    rows = [("ann", "past", PRINTS), ("bo", "past", STUB), ("cy", "past", RIGHT)]
    rows += [("cy", "tried", STUB), ("di", "tried", PRINTS), ("ed", "tried", RIGHT)]
    problems = pl.DataFrame({"problem": ["past", "tried", "new"]})
    tests = pl.DataFrame({"test": ["neg", "pos"], "input": ["-3", "5"], "expected": ["3", "5"]})
    return make_course(
        pl.DataFrame(rows, ["student", "problem", "code"], orient="row"),
        problems=problems.with_columns(
            language=pl.lit("python"), entry=pl.lit("f"), solution=pl.lit(RIGHT)
        ),
        tests=problems.join(tests, how="cross"),
    )


@needs_sandbox
def test_without_a_backtest_in_its_favour_the_table_is_not_personal(course):
    table = passcast.likely_bugs(course, ["tried"], model=fixed_model({"tried": 0.8}))
    assert table["made_before"].max() == 1
    assert not table["personal"].any()
    assert table["probability"].equals(table["class_probability"])


@needs_sandbox
def test_each_student_is_likelier_than_the_class_to_repeat_their_mistake(course, monkeypatch):
    monkeypatch.setattr("passcast.insights.bug_forecast.pipeline.beats_the_class", lambda _: True)
    model = fixed_model({"past": 0.5, "tried": 0.8, "new": 0.6})
    table = passcast.likely_bugs(course, ["tried"], model=model)
    repeated = table.filter(made_before=1)
    assert table["student"].unique(maintain_order=True).to_list() == ["ann", "bo"]
    assert "prints" in repeated["heading"][0]
    assert repeated["student", "key"].row(1) == ("bo", "stub")
    assert (repeated["probability"] > repeated["class_probability"]).all()
    assert table["overall"].to_list() == pytest.approx((0.2 * table["probability"]).to_list())


@needs_sandbox
def test_the_command_adds_simulated_mistakes_for_a_new_problem(course, cli, tmp_path):
    passcast.write_course(course, tmp_path / "course")
    asked = ["likely-bugs", tmp_path / "course", "--problem", "new", "--student", "ed"]
    run = cli(*asked)
    table = pl.read_csv(io.StringIO(run.out))
    assert "comparison-reversed" in table["key"]  # which nobody here has made
    assert table["simulated"].all()
    assert table["probability"].round(6).is_sorted(descending=True)
    assert "assumes that the first submission fails" in run.err
    assert pl.read_csv(io.StringIO(cli(*asked, "--top", 2).out)).equals(table.head(2))


@needs_sandbox
def test_nothing_to_forecast_is_explained(course):
    with pytest.raises(UserError, match="have begun all"):
        passcast.likely_bugs(course, ["past"], students=["ann"])
    bare = replace(
        course,
        submissions=course.submissions.with_columns(code=pl.lit(None, pl.String), score=0.0),
        problems=course.problems.with_columns(solution=pl.lit(None, pl.String)),
    )
    with pytest.raises(UserError, match="no named bugs"):
        passcast.likely_bugs(bare)


@needs_sandbox
def test_before_any_submission_the_solution_alone_gives_a_forecast(course):
    table = passcast.likely_bugs(course.where(pl.lit(False)), ["new"], students=["ann"])
    assert table["probability"].sum() == pytest.approx(chances.NAMED_SHARE)
    assert table["overall"].count() == 0
