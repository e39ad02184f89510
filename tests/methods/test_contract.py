"""What every registered method must do, now and later."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from classroom import TESTS, classroom, course_of, histories

from passcast import Course, UserError, fit, load_model
from passcast.course import make_course
from passcast.evaluation import score
from passcast.evaluation.leaks import TOLERANCE, find_crosstalk, find_leak
from passcast.evaluation.studies.equal_terms import equal_inputs
from passcast.methods import method_class, method_names, registry

# Sizes that make each method quick on a toy course: one TOML table a method.
SMALL = {
    name: settings
    for path in Path(__file__).parent.rglob("small.toml")
    for name, settings in tomllib.loads(path.read_text()).items()
}
CUTS = 3  # fewer than check-method makes, to keep the suite quick


def fit_small(name, course, target="first", **settings):
    return fit(course, name, target, settings=SMALL.get(name, {}) | settings)


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in method_names()],
)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return fit_small(name, classroom(), code=method_class(name).writes_code)


def strangers(count=3):
    return {f"new{key}": history for key, history in histories(count, seed=1).items()}


def chances(table):
    return table["probability"].to_numpy()


@pytest.mark.parametrize("horizon", ["step", "assignment"])
def test_a_forecast_ignores_its_own_step_and_all_later_ones(model, horizon):
    assert find_leak(model.method, course_of(strangers()), horizon, CUTS) is None


def test_the_solved_target_is_causal_too_with_all_inputs(name):
    model = fit_small(name, classroom(20), "solved", **equal_inputs(name))
    assert find_leak(model.method, course_of(strangers()), "step", CUTS) is None


def test_a_forecast_ignores_other_students_and_other_queries(model):
    assert find_crosstalk(model.method, course_of(strangers()), CUTS) is None


def test_a_student_with_bare_verdicts_is_forecast_alike_alone_and_in_company(model):
    full = course_of(strangers(2))
    is_bare = pl.col("student") == "new001"
    submissions = full.submissions.with_columns(
        verdict=pl.when(is_bare).then(pl.lit("wrong")), code=pl.when(~is_bare).then("code")
    )
    course = Course(submissions, full.where(~is_bare).results, *list(full.tables.values())[2:])
    together, alone = (
        chances(model.predict(part, ["new001"], ["p3"]))
        for part in (course, course.of_students(["new001"]))
    )
    np.testing.assert_allclose(alone, together, atol=TOLERANCE)


@pytest.mark.parametrize("concepts_each", [1, 3])
def test_coin_flips_cannot_be_forecast(name, concepts_each):
    train, test = (
        classroom(40, ability_spread=0, concepts_each=concepts_each, seed=seed) for seed in (2, 3)
    )
    scores = score(fit_small(name, train).replay(test), resamples=0)
    assert scores["problem_auc"] == pytest.approx(0.5, abs=0.08)
    assert scores["within_item_auc"] == pytest.approx(0.5, abs=0.08)


def test_ten_passes_forecast_higher_than_ten_failures(model):
    course = course_of(
        {"passes": [(p, []) for p in range(10)], "fails": [(p, TESTS) for p in range(10)]}
    )
    table = model.predict(course, problems=["p10", "p11"])
    strong, weak = (chances(table.filter(student=who)).mean() for who in ("passes", "fails"))
    if not model.method.uses_outcomes:
        pytest.skip("does not read outcomes")
    assert strong > weak


def test_unseen_students_and_problems_get_finite_forecasts(model):
    past = {"one": [(0, [])], "three": [(13, TESTS), (1, []), (12, ["t2"])]}
    asked = {"students": ["none", "one", "three"], "problems": ["p5", "p14", "not listed"]}
    table = model.predict(course_of(past, problems=15), **asked)
    assert table.height == 3 * (4 + 4 + 1)
    assert table["probability"].is_between(0, 1).all()


def test_a_course_of_bare_verdicts_gets_forecasts(model):
    log = {"student": ["a", "a"], "problem": ["x", "p1"], "verdict": ["pass", "error"]}
    table = model.replay(make_course(pl.DataFrame(log)))
    assert table["probability"].is_between(0, 1).to_list() == [True, True]


def test_a_long_history_is_scored_whole_under_the_users_ids(model):
    history = [(step % 460, TESTS if step % 3 else []) for step in range(450)]
    table = model.replay(course_of({"007": history}, problems=450))
    whole = table.filter(pl.col("test").is_null())
    assert whole["step"].to_list() == list(range(450))
    assert whole["problem"].to_list() == [f"p{step}" for step in range(450)]
    assert set(table["student"]) == {"007"}
    assert table["probability"].is_between(0, 1).all()


def test_the_same_seed_gives_the_same_forecasts(name, model):
    course = course_of(strangers())
    again = fit_small(name, classroom(), code=model.holds_code)
    assert again.replay(course).equals(model.replay(course))


def test_a_saved_model_reloads_to_identical_forecasts(model, tmp_path):
    course = course_of(strangers(1))
    model.save(tmp_path / "model")
    reloaded = load_model(tmp_path / "model")
    code = model.holds_code
    assert reloaded.replay(course, code=code).equals(model.replay(course, code=code))
    endings = {path.suffix for path in (tmp_path / "model").rglob("*") if path.is_file()}
    assert endings <= {".json", ".safetensors"}


def test_a_fit_that_is_not_finite_is_an_error(monkeypatch):
    monkeypatch.setattr(method_class("random"), "forecast", lambda *_: np.array([np.nan]))
    with pytest.raises(UserError, match="not finite"):
        fit_small("random", classroom(2))


def test_a_logit_in_place_of_a_probability_is_an_error(monkeypatch):
    monkeypatch.setattr(method_class("random"), "forecast", lambda _, __, q: np.full(q.height, 1.5))
    with pytest.raises(UserError, match="not from 0 to 1"):
        fit_small("random", classroom(2))


def test_a_plugin_with_the_name_of_a_built_in_method_is_refused(tmp_path, monkeypatch):
    (info := tmp_path / "own-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[passcast.methods]\nelo = own:Elo\n")
    monkeypatch.syspath_prepend(tmp_path)
    uncached = registry._names_declared_twice.__wrapped__
    monkeypatch.setattr(registry, "_names_declared_twice", uncached)
    with pytest.raises(UserError, match="Rename its entry point"):
        method_class("elo")
    assert method_class("bkt").__name__ == "Bkt"


def test_unknown_settings_are_refused():
    with pytest.raises(UserError, match=r"no_such_key=1: .* Its settings are: seed"):
        fit_small("irt", classroom(2), no_such_key=1)


def test_a_bad_value_is_named_without_a_list_of_all_settings():
    with pytest.raises(UserError, match=r"'auto': without_features=tmpo: [^:]*'freshness'\.$"):
        fit_small("auto", classroom(2), without_features="tmpo")
