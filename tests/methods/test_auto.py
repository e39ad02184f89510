from dataclasses import replace
from typing import get_args

import numpy as np
import polars as pl
import pytest
from classroom import classroom

from passcast import UserError, fit, load_model, make_course
from passcast.evaluation import score
from passcast.logistic import sigmoid
from passcast.methods.auto import features, timeline
from passcast.methods.auto.config import FeatureGroup
from passcast.methods.auto.discrimination import Discrimination
from passcast.methods.auto.effects import fit_effects
from passcast.methods.auto.perceptron import Perceptron
from passcast.methods.auto.ridge import fit_ridge
from passcast.methods.auto.traits import TraitEncoder


@pytest.fixture(scope="module")
def model():
    return fit(classroom())


def test_a_test_is_never_less_likely_than_the_whole_nor_solving_than_passing(model):
    course = classroom(10, seed=1)
    rows = course.outcomes("first")
    first = model.forecast(course, rows)
    whole = pl.col("probability").first().over("student", "step")
    assert first.select((pl.col("probability") >= whole).all()).item()
    rows = first.filter(pl.col("test").is_null())
    assert (
        model.for_target("solved").forecast(course, rows)["probability"] > rows["probability"]
    ).all()


def test_the_whole_fits_counts_of_takers_are_no_outliers_among_those_of_its_folds():
    course = classroom()  # all 60 try everything, and a fold's profiles count 52 or 53
    no_time = pl.lit(None, course.submissions.schema["time"])
    untimed = replace(course, submissions=course.submissions.with_columns(time=no_time))
    problems = fit(untimed).method.state.problem_model
    counts = np.strings.endswith(problems.feature_names, "log_takers")
    typical = np.full((1, len(counts)), np.log1p(60))
    assert np.abs(problems.scaler.standardise(typical)[0, counts]).max() < 2


def test_it_learns_which_tests_a_failure_takes_down(model):
    # In the classroom every failure fails t1 and t2, and three in four fail t0.
    table = model.predict(classroom(), ["new"], ["p5"])
    whole, *tests = 1 - table["probability"].to_numpy()
    np.testing.assert_allclose(tests / whole, [0.75, 1, 1], atol=0.1)


def test_forecasts_do_not_depend_on_how_the_work_is_cut_up(model, monkeypatch):
    def forecasts_and_cuts():
        chunks, batches = set(), []

        def watched(history):
            chunks.add(history.steps)
            batches.append(history)
            return features.skill.rasch(history)

        monkeypatch.setitem(features.GROUPS, "rasch", watched)
        table = model.replay(classroom(10, seed=1))
        return table["probability"], (len(chunks), len(batches))

    expected, cuts = forecasts_and_cuts()
    assert cuts == (1, 1)
    monkeypatch.setattr(timeline, "STEPS_AT_ONCE", 2)
    found, (chunks, batches) = forecasts_and_cuts()
    assert batches > chunks == 10
    np.testing.assert_allclose(found, expected)


def test_features_have_distinct_names_and_a_group_can_be_switched_off(model, monkeypatch):
    yielded = []

    def watching(group, compute):
        return lambda history: (
            yielded.append(f"{group}.{name}") or (name, values) for name, values in compute(history)
        )

    names = model.method.state.problem_model.feature_names
    with monkeypatch.context() as patch:
        for group, compute in features.GROUPS.items():
            patch.setitem(features.GROUPS, group, watching(group, compute))
        model.predict(classroom(), ["new"], ["p5"])
    assert sorted(yielded) == sorted(set(names))
    assert ["rasch", *get_args(FeatureGroup)] == list(features.GROUPS)

    fewer = fit(classroom(8), settings={"without_features": "tempo, form"})
    kept = [name for name in names if not name.startswith(("tempo.", "form."))]
    assert fewer.method.state.problem_model.feature_names == kept
    with pytest.raises(UserError, match="'tempo'"):
        fit(classroom(8), settings={"without_features": "speed"})


def test_a_model_with_a_feature_that_is_gone_is_refused(model, monkeypatch):
    monkeypatch.delitem(features.GROUPS, "form")
    with pytest.raises(UserError, match=r"feature 'form\..*Fit it again"):
        model.replay(classroom())


def test_a_new_feature_or_signal_leaves_a_saved_model_as_it_was(model, monkeypatch, tmp_path):
    def with_feature(history):
        yield "has_steps", history.length > 0
        yield from features.skill.form(history)

    def with_signal(course, *times):
        signals = list(step_signals(course, *times).items())
        return dict([*signals[:5], ("is_revisit", course.steps["revisit"]), *signals[5:]])

    model.save(tmp_path)
    expected, step_signals = model.replay(classroom(5, seed=1)), timeline.step_signals
    monkeypatch.setitem(features.GROUPS, "form", with_feature)
    monkeypatch.setattr(timeline, "step_signals", with_signal)
    assert load_model(tmp_path).replay(classroom(5, seed=1)).equals(expected)
    refitted = fit(classroom(8)).method.state.problem_model.feature_names
    assert {"form.has_steps", "ability.overall_is_revisit"} < set(refitted)


def test_the_look_of_past_code_counts():
    def course(seed):
        """Careless students write `if(`. One past outcome says little; one program says it all."""
        random = np.random.default_rng(seed)
        careless = np.repeat(random.random(200) < 0.5, 2)
        passed = random.random(400) < np.where(careless, 0.25, 0.75)
        log = {"student": np.repeat(np.arange(200), 2).astype(str), "problem": ["a", "b"] * 200}
        code = np.where(careless, "if(x){f( y);}", "if (x) {f(y)}")
        return make_course(pl.DataFrame(log | {"score": passed * 1.0, "code": code}))

    def auc(train, test):
        return score(fit(train).replay(test).filter(step=1), 0)["auc"]

    train, test = course(0), course(1)
    blind = (
        replace(c, submissions=c.submissions.with_columns(code=pl.lit("f"))) for c in (train, test)
    )
    assert auc(train, test) > auc(*blind) + 0.05


def test_an_untried_problem_is_forecast_from_its_stated_difficulty():
    random = np.random.default_rng(0)
    problems = pl.DataFrame(
        {"problem": [f"p{i}" for i in range(22)], "difficulty": [*range(20), 2, 17]}
    )
    log = pl.DataFrame({"student": [f"s{i}" for i in range(30)]}).join(problems[:20], how="cross")
    log = log.with_columns(score=(random.random(600) * 20 > log["difficulty"].to_numpy()) * 1.0)
    course = make_course(log, problems=problems)
    easy, hard = fit(course).predict(course, ["s0"])["probability"]
    assert easy > 0.7 > 0.3 > hard


def test_a_leave_one_out_effect_owes_nothing_to_the_problems_own_outcomes():
    def effects_of_first(first_problem):
        values = np.tile([first_problem, 1.0, 2.0, 4.0], 500)
        problems = pl.DataFrame({"problem": list("abcd"), "difficulty": [1.0, -1, 0, 2]})
        course = make_course(problems.select("problem", student=0, score=1), problems=problems)
        traits = TraitEncoder.fit(course, 0).encode(course)
        student, problem = np.divmod(np.arange(2000), 4)
        effects = fit_effects(values, student, problem, traits, precision=4, logistic=False)
        return effects.leave_one_out[0], effects.problems[0]

    (low, fitted_low), (high, fitted_high) = effects_of_first(0.0), effects_of_first(3.0)
    assert fitted_high - fitted_low == pytest.approx(3, abs=0.05)
    assert high - low == pytest.approx(0, abs=0.1)


def test_the_ridge_recovers_a_logistic_model():
    random = np.random.default_rng(0)
    features, offset = random.normal(size=(2, 20_000, 2))
    labels = random.random(20_000) < sigmoid(offset[:, 0] + features @ [1, -0.5] + 0.3)
    found = fit_ridge(features, offset[:, 0], labels * 1.0, np.ones(20_000), np.ones(2))
    np.testing.assert_allclose(found, [1, -0.5, 0.3], atol=0.05)


def test_each_problem_gets_its_own_slope_around_its_own_takers():
    # Problem 0: the able student passes. Problem 1: both fail. Nobody tries problem 2.
    abilities, problem = np.array([[1.0], [3.0], [-1.0], [1.0]]), np.array([0, 0, 1, 1])
    passed = np.array([0.0, 1.0, 0.0, 0.0])
    fitted = Discrimination.fit(abilities, problem, np.zeros(4), passed, np.ones(4), 3, penalty=1.5)
    # The gradient is 2 * 0.5 and the curvature 2 * 0.25 + 1.5, so problem 0's slope is 0.5.
    corrections = fitted.correction(np.full((3, 1), 4.0), np.arange(3))
    assert corrections.tolist() == pytest.approx([0.5 * (4 - 2), 0, 0])


def test_the_networks_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    shapes = [(3, 4), (4, 2)]
    network = Perceptron(
        [random.normal(size=s) for s in shapes], [random.normal(size=s[1]) for s in shapes]
    )
    features, error = random.normal(size=(5, 3)), random.normal(size=(5, 2))
    gradients = network.gradients(network.activations(features), error)
    for parameter, gradient in zip(network.weights + network.biases, gradients, strict=True):
        for index in np.ndindex(parameter.shape):
            before = (network(features) * error).sum()
            parameter[index] += 1e-7
            slope = ((network(features) * error).sum() - before) / 1e-7
            assert slope == pytest.approx(gradient[index], abs=1e-4)


def test_without_assignments_the_order_of_the_problems_table_does_not_matter():
    full = classroom(20)
    problems = full.problems.with_columns(assignment=pl.lit(None, pl.String))
    orders = (problems, problems.sample(fraction=1, shuffle=True, seed=0))
    one, other = (fit(c).replay(c) for c in (replace(full, problems=order) for order in orders))
    np.testing.assert_allclose(one["probability"], other["probability"], atol=1e-6)


def test_ids_in_a_series_are_neighbours():
    ids = ["12A", "12C", "12D1", "13B", "p9", "p10", "two-sum"]
    course = make_course(pl.DataFrame({"student": "a", "problem": ids, "score": 1.0}))
    moves = np.diff(TraitEncoder.fit(course, 0).encode(course).place)
    assert np.where(np.abs(moves) < 100, moves, 0).tolist() == [2, 1, 0, 0, 1, 0, 0]
