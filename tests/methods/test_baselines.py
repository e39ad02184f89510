import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from passcast import fit, make_course


def course(passed, problems):
    """From a student-by-problem table of outcomes."""
    rows = [
        (f"s{student}", problem, "pass" if outcome else "wrong")
        for student, outcomes in enumerate(passed)
        for problem, outcome in zip(problems, outcomes, strict=True)
    ]
    return make_course(pl.DataFrame(rows, schema=["student", "problem", "verdict"], orient="row"))


def newcomer(model, known, problems):
    return model.predict(known, ["new"], problems)["probability"].to_list()


def test_item_mean_shrinks_towards_the_overall_rate():
    known = course([[1, 0], [1, 0], [1, 1]], "ab")
    overall = (4 + 1) / (6 + 2)
    expected = [(3 + 2 * overall) / 5, (1 + 2 * overall) / 5, overall]
    assert newcomer(fit(known, "item-mean"), known, list("abc")) == pytest.approx(expected)


@pytest.mark.parametrize(("passed", "answer"), [([1, 1, 0], 1), ([0, 0, 1], 0)])
def test_majority_gives_the_commoner_outcome(passed, answer):
    known = course([passed], "abc")
    assert newcomer(fit(known, "majority"), known, list("abc")) == [answer] * 3


def test_irt_recovers_the_parameters_of_a_rasch_model():
    random = np.random.default_rng(0)
    easiness, ability = np.linspace(-2, 2, 12), random.normal(size=(800, 1))
    passed = random.random((800, 12)) < expit(1.5 * ability + easiness)
    irt = fit(course(passed, "abcdefghijkl"), "irt").method
    assert irt.spreads[0] == pytest.approx(1.5, abs=0.12)
    np.testing.assert_allclose(irt.items["easiness"], easiness, atol=0.3)
