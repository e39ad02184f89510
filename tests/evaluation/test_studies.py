import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import polars as pl
import pytest
from classroom import TESTS, classroom, course_of

from passcast import UserError, write_course
from passcast.evaluation import Protocol, held_out_forecasts, paired_difference, score, trials
from passcast.evaluation.studies import read_study, run_study, running
from passcast.evaluation.studies.equal_terms import with_test_forecasts
from passcast.methods.source_digest import source_digest

COURSE = classroom(50, problems=6, ability_spread=1)
COURSES = '[[course]]\nname = "class"\nfolds = 2\n'


@pytest.fixture
def study(tmp_path):
    write_course(COURSE, tmp_path / "class")

    def write(top, *methods):
        sections = "".join(f"[[method]]\n{method}\n" for method in methods)
        (tmp_path / "study.toml").write_text(f"{top}\n{COURSES}{sections}")
        return tmp_path / "study.toml"

    return write


def run(path):
    return run_study(read_study(path), path.parent, cache=path.parent / "fits")


def test_the_figures_and_paired_intervals_are_those_of_evaluate(study):
    scores = run(study("", 'name = "item-mean"', 'name = "elo"')).scores
    elo, mean = (held_out_forecasts(COURSE, m, Protocol(folds=2)) for m in ("elo", "item-mean"))
    line = scores.filter(method="elo", metric="auc")
    expected = [score(elo)[name] for name in ("auc", "auc_low", "auc_high")]
    assert line.select("value", "low", "high").row(0) == pytest.approx(expected)
    assert line.select("^difference.*$").row(0) == pytest.approx(paired_difference(elo, mean))


def test_the_projects_own_studies_name_real_methods_and_settings():
    paths = list((Path(__file__).parents[2] / "benchmarks/studies").glob("*.toml"))
    assert paths
    for path in paths:
        with pytest.raises(UserError, match="no-such-data"):  # courses are read after the checks
            run_study(read_study(path), "no-such-data")


def test_a_figure_is_the_mean_over_seeds_on_the_same_folds(study):
    line = run(study("seeds = 2", 'name = "random"')).scores.filter(metric="auc")
    tables = [held_out_forecasts(COURSE, "random", Protocol(folds=2), {"seed": s}) for s in (0, 1)]
    aucs = pl.Series([score(table, 0)["auc"] for table in tables])
    assert line.select("value", "seed_sd").row(0) == pytest.approx((aucs.mean(), aucs.std()))


def test_tuning_chooses_the_best_candidate_without_the_folds_scored_students(study, monkeypatch):
    met, real = [], trials.run_trial
    monkeypatch.setattr(trials, "run_trial", lambda trial: met.append(trial.fold) or real(trial))
    results = run(study("candidates = [{decay = 0, rate = 10}]", 'name = "elo"\ncandidates = [{}]'))
    chosen = results.record["courses"]["class"]["methods"]["elo"]["settings_by_fold"]
    for fold, tuning, own in zip(met[4:6], (met[:2], met[2:4]), chosen, strict=True):
        aucs = {
            rate: score(held_out_forecasts(fold.train, "elo", Protocol(holdout=0.2), tried), 0)[
                "auc"
            ]
            for rate, tried in ((10, {"decay": 0, "rate": 10}), (1, {}))
        }
        assert aucs[own["rate"]] > min(aucs.values())
        used = {s for f in tuning for part in (f.train, f.history) for s in part.steps["student"]}
        assert used == set(fold.train.steps["student"])


def test_a_study_resumes_unless_the_methods_source_has_changed(study, monkeypatch):
    path = study("", 'name = "item-mean"')
    first = run(path)
    monkeypatch.setattr(trials, "run_trial", lambda trial: 1 / 0)
    assert run(path).scores.equals(first.scores)
    monkeypatch.setattr(trials, "source_digest", lambda method: "edited")
    with pytest.raises(ZeroDivisionError):
        run(path)


def test_a_long_fit_is_not_repeated_after_a_stop_during_its_forecasts(study, monkeypatch):
    path = study("", 'name = "elo"')
    expected = run_study(read_study(path), path.parent, cache=path.parent / "other").scores
    monkeypatch.setattr(trials, "SECONDS_WORTH_KEEPING", 0)
    fits, fit = [], trials.fit
    monkeypatch.setattr(trials, "fit", lambda *a, **k: fits.append(1) or fit(*a, **k))
    with monkeypatch.context() as stopping:
        stopping.setattr(trials, "write_table", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(path)
    assert run(path).scores["value"].equals(expected["value"])
    assert len(fits) == 2  # one for each fold
    assert {kept.suffix for kept in (path.parent / "fits").iterdir()} == {".parquet"}


@pytest.mark.parametrize(
    ("module", "edited"),
    [("own_method", "layers.py"), ("own_package.models.own", "own_package/layers.py")],
)
def test_the_source_digest_follows_a_researchers_other_files(module, edited, tmp_path, monkeypatch):
    source = tmp_path / f"{module.replace('.', '/')}.py"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text("from passcast.methods import Method as M\nclass Own(M): ...")
    monkeypatch.syspath_prepend(tmp_path)
    kind, digest = import_module(module).Own, source_digest.__wrapped__
    before = digest(kind)
    (tmp_path / edited).write_text("WIDTH = 3")
    assert digest(kind) != before


def test_a_kept_fit_is_not_used_with_other_libraries_or_mistakes(tmp_path, monkeypatch):
    def file_name(course):
        protocol = Protocol(holdout=0.2)
        return trials.Trial(protocol.make_folds(course)[0], "auto", protocol, {}).file_name()

    names = [file_name(COURSE)]
    for text in ("# one", "# two"):
        (tmp_path / "mistakes.toml").write_text(text)
        names.append(file_name(replace(COURSE, mistakes_file=tmp_path / "mistakes.toml")))
    monkeypatch.setattr(trials, "library_versions", lambda: {"numpy": "99"})
    assert len({*names, file_name(COURSE)}) == 4


def test_equal_terms_are_tuned_on_the_forecasts_that_their_row_is_scored_by(study, monkeypatch):
    def upside_down(forecasts, training):
        return forecasts.with_columns(probability=1 - pl.col("probability"))

    monkeypatch.setattr(running, "with_test_forecasts", upside_down)
    method = 'name = "elo"\ncandidates = [{}, {decay = 0, rate = 10}]'
    methods = run(study("equal_terms = true", method)).record["courses"]["class"]["methods"]
    published, equal = ([s["rate"] for s in m["settings_by_fold"]] for m in methods.values())
    assert [set(rates) for rates in zip(published, equal, strict=True)] == [{1, 10}, {1, 10}]


def test_a_table_says_what_was_scored_and_who_repeats_a_forecast_for_tests(study):
    few = '[[course]]\nname = "class"\nlabel = "few"\nstudents = 20\nfolds = 4\nfirst_folds = 1'
    text = run(study(f"equal_terms = true\n{few}", 'name = "irt"', 'name = "elo"')).markdown()
    # 5 students, each with 5 steps after their first, and 3 tests in each.
    assert (
        "the split is by student, on 1 of 4 folds. The course is cut to a sample of 20 students. "
        "The scores are of 75 test results from 5 students. † gives each test"
    ) in text
    assert "in 2 folds. The scores are of 750 test results from 50 students." in text
    assert "These cannot take those inputs: elo." in text
    rows = text.split("**class**")[1].splitlines()[4:7]
    assert [row.split(" | ")[0] for row in rows] == ["| irt", "| elo†", "| elo, equal terms"]


def test_evaluate_says_who_repeats_a_forecast_for_tests(cli, tmp_path):
    write_course(COURSE, tmp_path)
    done = cli("evaluate", tmp_path, "--method", "elo", "--method", "irt", "--holdout", "0.2")
    assert "the probability of its whole problem: elo." in done.out


def test_a_label_stays_text_on_one_line(study):
    results = run(study("", 'name = "random"\nlabel = "*a* <b>\\n[c](d) $e$"'))
    assert r"| \*a\* \<b> [c]\(d) \$e\$ | 0." in results.markdown()
    assert r"{}*a* $<$b$>$ [c](d) \$e\$ & 0." in results.latex()


def test_several_courses_get_one_table_and_each_its_best_other_method(study):
    sample = '[[course]]\nname = "class"\nlabel = "few"\nstudents = 20\nholdout = 0.5'
    methods = 'name = "majority"', 'name = "random"', 'name = "irt"\ncourses = ["class"]'
    results = run(study(f'metrics = ["log_loss"]\n{sample}', *methods))
    irt = results.scores.filter(method="irt")["value"].item()
    lines = results.markdown().splitlines()
    assert lines[2] == "| Method | few | class |"
    assert lines[6] == f"| irt |  | {irt:.3f} |"
    assert [line.split(" | ")[:2] for line in lines[14:16]] == [
        ["| few", "random"],
        ["| class", "irt"],
    ]
    assert len({course["fingerprint"] for course in results.record["courses"].values()}) == 2


def test_equal_terms_add_a_row_only_where_they_change_something(study):
    results = run(study("equal_terms = true", 'name = "irt"', 'name = "elo"', 'name = "pfa"'))
    methods = results.record["courses"]["class"]["methods"]
    assert list(methods) == ["irt", "elo", "elo, equal terms", "pfa", "pfa, equal terms"]
    assert methods["pfa, equal terms"]["settings_by_fold"][0]["extra_inputs"]


def test_a_test_fails_as_often_as_the_submission_times_its_share_of_failing_ones():
    training = course_of({"a": [(0, TESTS)], "b": [(0, ["t2"])], "c": [(0, [])]})
    rows = training.outcomes("first").filter(student="a").with_columns(probability=0.6)
    overall = (4 + 1) / (6 + 2)
    once, twice = (1 - 0.4 * (failures + 2 * overall) / 4 for failures in (1, 2))
    found = with_test_forecasts(rows, training)["probability"]
    assert found.to_list() == pytest.approx([0.6, once, once, twice])


def test_the_command_writes_every_format_and_keeps_labels_as_text(study, cli, tmp_path):
    methods = 'name = "item-mean"', 'name = "auto"\nlabel = "R&D_1|2"\nsettings = {code = true}'
    path = study('metrics = ["auc", "codebleu"]', *methods)
    done = cli("benchmark", path, "-o", tmp_path / "out")
    assert done.out == (tmp_path / "out/tables.md").read_text()
    assert r"| R\&D\_1\|2 | 0." in done.out
    assert r"R\&D\_1$|$2 & 0." in (tmp_path / "out/tables.tex").read_text()
    assert pl.read_csv(tmp_path / "out/scores.csv")["metric"].to_list() == [
        "auc",
        "auc",
        "codebleu",
    ]
    assert "numpy" in json.loads((tmp_path / "out/run.json").read_text())["environment"]["versions"]
    (tmp_path / "out/tables.tex").write_text("my edits")
    assert "has changed" in cli("benchmark", path, "-o", tmp_path / "out").err


@pytest.mark.parametrize(
    ("top", "method", "message"),
    [
        ("", 'name = "pfa"\ncandidates = [{}]', "elo has 2, pfa has 1"),
        ("", 'name = "elo"', "'elo' appears twice"),
        ("", 'name = "pfa"\nsetings = {}', "method 2 setings: there is no such key"),
        ("", 'name = "pfa"\ncandidates = [{}, {penalty = 1}]', "Candidates 1 and 2 of 'pfa'"),
        ("", 'name = "pfa"\nlabel = "elo, equal terms"', "is kept for the row"),
        ("", 'name = "pfa"\ncourses = []', "method 2 courses"),
        ('metrics = ["codebleu"]', 'name = "pfa"', "needs a method with the setting"),
        ('[[course]]\nname = "x"\nfolds = 1', 'name = "pfa"', "course 1 folds"),
        ('[[course]]\nname = "x"\nwithout_verdicts = ["erorr"]', 'name = "pfa"', "'timeout'"),
        ('[[course]]\nname = "class"\nlabel = "two"\nstudents = 2', 'name = "pfa"', "^two: In the"),
        ("", 'name = "pfa"\nsettings = {width = 3}', "Bad settings for 'pfa'"),
        ("", 'name = "pfa"\ncourses = ["other"]', "unknown course 'other'"),
        ('metrics = ["AUC"]', 'name = "pfa"', "no metric 'AUC'"),
        ('reference = "auto"', 'name = "pfa"', "'auto' is not run on class"),
        ("seeds = ", 'name = "pfa"', "not TOML"),
    ],
)
def test_a_mistake_in_the_study_is_named_before_any_fit(study, top, method, message):
    path = study(top, 'name = "elo"\ncandidates = [{}, {rate = 2}]', method)
    with pytest.raises(UserError, match=message):
        run(path)
    assert not (path.parent / "fits").exists()


@pytest.mark.parametrize(
    ("top", "candidates", "message"),
    [
        ("candidates = [{rate = 1}, {rate = 2}]", "", "no method tries the study's candidates"),
        ("", "candidates = []", "two or more candidates"),
    ],
)
def test_a_study_that_only_seems_to_tune_is_refused(study, top, candidates, message):
    with pytest.raises(UserError, match=message):
        read_study(study(top, f'name = "elo"\n{candidates}'))
