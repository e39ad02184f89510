"""OKT and TIKTOC on a class in which half of the students always make one mistake."""

from dataclasses import replace

import polars as pl
import pytest
import torch
from classroom import TESTS, classroom, course_of

from passcast import UserError, load_model
from passcast.course import write_course
from passcast.grading import sandbox_problem
from passcast.methods.generative.okt import outcomes_of
from passcast.methods.training import loop
from passcast.methods.training.checkpoint import Checkpoint

pytestmark = pytest.mark.xdist_group("writers")
needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")

LONG_ENOUGH = {"epochs": 30, "batch_size": 16, "code": True, "validation_share": 0, "dropout": 0}
LONG_ENOUGH |= {"astnn_width": 32, "astnn_epochs": 40, "code_tokens": 16}
LONG_ENOUGH |= {"learning_rate": 0.01, "knowledge_rate": 0.01, "head_rate": 0.01}
RIGHT, WRONG = "def echo(x): return x + 0", "def echo(x): return 0 * x"


def with_code(course, code):
    return replace(course, submissions=course.submissions.with_columns(code=code))


def two_habits(pairs, problems=4):
    histories = {
        f"{name}{number or ''}": [(problem, failed) for problem in range(problems)]
        for name, failed in (("good", []), ("bad", ["t1", "t2"]))
        for number in range(pairs)
    }
    is_good = pl.col("student").str.starts_with("good")
    return with_code(
        course_of(histories), pl.when(is_good).then(pl.lit(RIGHT)).otherwise(pl.lit(WRONG))
    )


NEWCOMERS = two_habits(1, problems=2)


@pytest.fixture(scope="module")
def tiktoc(fit_small):
    signed = with_code(two_habits(8), "# Zebulon Quux\n" + pl.col("code"))
    return fit_small("tiktoc", signed, **LONG_ENOUGH)


def first_batch(model, course):
    return model.method.examples(course, course.outcomes("first"))


def test_tiktoc_forecasts_a_students_own_mistake_in_code_and_tests(tiktoc):
    table = tiktoc.predict(NEWCOMERS, ["good", "bad"], ["p3"], code=True)
    assert table["code"].drop_nulls().to_list() == [RIGHT, WRONG]
    assert (table["probability"] > 0.5).to_list() == [True] * 4 + [False, True, False, False]


def test_comments_never_reach_the_model(tiktoc, tmp_path):
    tiktoc.save(tmp_path / "model")
    assert not any(b"Zebulon" in path.read_bytes() for path in tmp_path.rglob("*.json"))


def test_the_loss_is_equation_4_with_transformers_own_code_loss(tiktoc):
    network, examples = tiktoc.method.network, first_batch(tiktoc, classroom(1, problems=4))
    losses = []
    for number in range(examples.asked.height):
        one = examples.take([number])
        prompt, code, passed = one.asked.select("prompt", "program", "passed").row(0)
        labels = torch.tensor([[-100] * len(prompt) + code], device=tiktoc.method.device)
        code_loss = network.backbone.model(inputs_embeds=network.inputs(one)[0], labels=labels).loss
        chances = network.logits(one).sigmoid().cpu()
        test_loss = -torch.where(torch.tensor(passed), chances, 1 - chances).log().mean()
        losses.append(0.5 * code_loss.item() + 0.5 * test_loss.item())
    assert network(examples).item() == pytest.approx(sum(losses) / len(losses), rel=1e-3)


def test_the_test_head_cannot_see_the_program_that_it_is_trained_beside(tiktoc):
    course = classroom(2, problems=4)
    rows = course.outcomes("first")
    with_programs = tiktoc.method.network.logits(first_batch(tiktoc, course)).sigmoid()
    without = tiktoc.forecast(course, rows)["probability"]
    assert with_programs.tolist() == pytest.approx(without.to_list(), abs=1e-3)


def test_without_knowledge_all_students_get_one_forecast(fit_small):
    model = fit_small("tiktoc", two_habits(2), knowledge=False, code=True)
    table = model.predict(NEWCOMERS, problems=["p3"], code=True)
    good, bad = (table.filter(student=name).drop("student") for name in ("good", "bad"))
    assert good.equals(bad)


@pytest.mark.parametrize("name", ["tiktoc", "code-dkt-tc"])
@pytest.mark.parametrize("feed_outcomes", [False, True])
def test_outcomes_move_a_forecast_only_when_they_are_fed(fit_small, name, feed_outcomes):
    model = fit_small(name, two_habits(2), feed_outcomes=feed_outcomes)
    table = model.predict(with_code(NEWCOMERS, pl.lit("pass")), problems=["p3"])
    good, bad = (table.filter(student=name)["probability"] for name in ("good", "bad"))
    assert ((good - bad).abs().max() > 1e-6) == feed_outcomes == model.method.uses_outcomes


@pytest.mark.parametrize(
    ("start", "same_start"), [("one-hot", False), ("test", True), ("test-and-problem", False)]
)
def test_equal_tests_of_two_problems_start_alike_only_from_their_text(fit_small, start, same_start):
    method = fit_small("tiktoc", two_habits(2), test_embedding=start, head_rate=1e-9).method
    items = method.items.number(pl.DataFrame({"problem": ["p0", "p1"], "test": "t1"}))["item"]
    assert torch.allclose(*method.network.head.own[items.to_list()], atol=1e-5) == same_start


def test_an_interrupted_fit_resumes_to_the_same_model(fit_small, monkeypatch, caplog):
    course, write = two_habits(3), Checkpoint.write
    expected = fit_small("tiktoc", course, batch_size=8).replay(NEWCOMERS)

    def write_and_stop(*arguments, **weights):
        write(*arguments, **weights)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(Checkpoint, "write", write_and_stop)
        with pytest.raises(KeyboardInterrupt):
            fit_small("tiktoc", course, batch_size=8)
    with caplog.at_level("INFO", "passcast"):
        resumed = fit_small("tiktoc", course, batch_size=8)
    assert "resuming" in caplog.text
    assert resumed.replay(NEWCOMERS).equals(expected)


def test_a_model_fitted_without_code_still_says_that_it_reveals_programs(fit_small, tmp_path):
    fit_small("tiktoc", two_habits(1)).save(tmp_path / "model")
    assert load_model(tmp_path / "model").reveals_code


@pytest.mark.parametrize("name", ["items.json", "tokenizer.json", "weights.safetensors"])
def test_a_damaged_model_is_called_damaged(tiktoc, tmp_path, name):
    tiktoc.save(tmp_path / "model")
    path = tmp_path / "model/state" / name
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(UserError, match="is damaged"):
        load_model(tmp_path / "model")


def test_programs_cannot_be_learned_from_a_course_without_any(fit_small):
    bare = with_code(two_habits(2), pl.lit(None, pl.String))
    assert fit_small("tiktoc", bare).replay(bare)["probability"].is_between(0, 1).all()
    for name, settings in (("tiktoc", {"code": True}), ("okt", {})):
        with pytest.raises(UserError, match="No submission has code"):
            fit_small(name, bare, **settings)


@needs_sandbox
def test_okt_forecasts_the_tests_by_running_its_program(fit_small):
    model = fit_small("okt", two_habits(8), **LONG_ENOUGH)
    table = model.predict(NEWCOMERS, ["good", "bad"], ["p3"], code=True)
    outcomes = {RIGHT: [1, 1, 1, 1], WRONG: [0, 1, 0, 0]}
    first, second = table["code"].drop_nulls()
    assert table["probability"].to_list() == outcomes[first] + outcomes[second]


@needs_sandbox
@pytest.mark.parametrize(("code", "passes"), [(WRONG, [0, 1, 0, 0]), ("def echo(", [0, 0, 0, 0])])
def test_a_program_passes_as_a_whole_only_with_all_tests_and_without_any_is_unknown(code, passes):
    rows = pl.DataFrame({"problem": ["p0"] * 4 + ["new"], "test": [None, *TESTS, None]})
    assert outcomes_of(NEWCOMERS, rows.with_columns(code=pl.lit(code))).to_list() == [*passes, None]


def test_okt_refuses_before_training_where_it_could_not_run_its_programs(fit_small, monkeypatch):
    monkeypatch.setattr("passcast.methods.generative.okt.sandbox_problem", lambda: "No sandbox.")
    with pytest.raises(UserError, match=r"graded=false.*No sandbox"):
        fit_small("okt", two_habits(1))
    assert fit_small("okt", two_habits(1), graded=False, code=True).predict(NEWCOMERS).height


def test_case_studies_show_real_and_forecast_programs_as_text(tiktoc, cli, tmp_path):
    tiktoc.save(tmp_path / "model")
    marked = with_code(NEWCOMERS, pl.col("code") + "; tag = '<script>'  # Zebulon\n")
    write_course(marked, tmp_path / "course")
    folders = tmp_path / "model", tmp_path / "course"
    assert cli("cases", *folders, "--beside", folders[0], "-o", tmp_path / "a.html").status == 0
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert page.count("Forecast by tiktoc") == 3 * 2 + 1
    assert "&lt;script&gt;" in page
    assert not any(word in page for word in ("<script>", "Zebulon", "good", "bad"))
    assert "2 of the students to choose from were in the fit" in page
    refused = cli("cases", *folders, "--student", "nobody", "-o", tmp_path / "b.html")
    assert refused.status == 1
    assert "no student 'nobody'" in refused.err
