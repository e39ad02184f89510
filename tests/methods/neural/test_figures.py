import polars as pl
import pytest
from classroom import TESTS, classroom, course_of

from passcast import UserError, fit, write_course
from passcast.course import make_course
from passcast.figures.gppkt import draw_figures
from passcast.insights import mastery

QUICK = {"width": 4, "epochs": 1, "pretraining_updates": 2, "sequence_length": 3, "latents": 2}
COURSE = classroom(12)


@pytest.fixture(scope="module")
def model():
    return fit(COURSE, "gppkt", settings=QUICK)


def test_figure_6_is_the_mastery_after_each_step_on_the_concept(model):
    drawn = draw_figures(model, COURSE, "003", "loops").heatmaps["6"]
    table = mastery(model, COURSE, ["003"], history=True).filter(concept="loops")
    assert [column.split()[0] for column in drawn.columns[1:]] == ["0", "5", "10"]
    assert drawn.row(0)[0] == "loops"
    assert drawn.row(0)[1:] == pytest.approx(table["mastery"].gather([1, 6, 11]).to_list())


def test_figures_7_and_8_show_what_the_students_did(model):
    attempts = {"a": [[]], "b": [TESTS, []], "c": [TESTS] * 2}
    course = course_of(
        {key: [(p, t) for p in (0, 1) for t in own] for key, own in attempts.items()}
    )
    drawn = draw_figures(model, course, student="b").heatmaps
    assert drawn["7a"]["level"].to_list() == ["strong", "middling", "weak"]
    assert drawn["7a"]["problem p0"].is_sorted(descending=True)
    assert drawn["7b"].shape == (6, 1 + 3)
    assert drawn["8a"].rows() == [("step 0", 0, 1, 1)]
    assert (drawn["8b latent"].width, drawn["8b reconstruction"].width) == (1 + 2, 1 + 3)


def test_a_bare_log_and_a_model_without_the_vae_give_figure_7_alone():
    course = make_course(pl.DataFrame({"student": ["s"], "problem": ["<b>"], "verdict": ["pass"]}))
    drawn = draw_figures(fit(course, "gppkt", settings=QUICK | {"vae": False}), course)
    assert list(drawn.heatmaps) == ["7a", "7b"]
    assert "problem &lt;b&gt;" in drawn.html()


def test_the_command_writes_one_page(model, cli, tmp_path):
    model.save(tmp_path / "model")
    write_course(COURSE, tmp_path / "course")
    run = cli("figures", tmp_path / "model", tmp_path / "course", "-o", tmp_path / "page.html")
    assert run.status == 0
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<figure>") == 6


def test_mistakes_are_named(model):
    with pytest.raises(UserError, match="this model is 'irt'"):
        draw_figures(fit(COURSE, "irt"), COURSE)
    with pytest.raises(UserError, match="no student 'nobody'"):
        draw_figures(model, COURSE, student="nobody")
    with pytest.raises(UserError, match=r"concept 'knitting'\. Those with steps: loops"):
        draw_figures(model, COURSE, concept="knitting")
