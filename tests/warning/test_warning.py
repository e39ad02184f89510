import io
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from labs import lab_course, simulated_work, steady
from polars.testing import assert_frame_equal
from scipy.stats import betabinom

from passcast import early_warning, make_course, make_feedback, make_report, write_course
from passcast.insights.practice import practice_problems
from passcast.warning.forecast import _fewer_than
from passcast.warning.track_record import ranked, scored

TROUBLES = {
    "gone": "++++ .... ....",
    "stuck": "+o-- o--+ o---",
    "fading": "++++ ++++ +...",
    "never": ".... .... ....",
}


def rows_by_student(found):
    return found.students.rows_by_key("student", named=True, unique=True)


def test_each_kind_of_trouble_is_named_with_its_facts():
    found = early_warning(lab_course(steady(16, "++++ +o++ ++++") | TROUBLES))
    assert found.question == "solving under three quarters of the problems of lab4"
    assert set(found.students["student"][:4]) == set(TROUBLES)
    rows = rows_by_student(found)
    kinds = [rows[student]["kind"] for student in (*TROUBLES, "s00")]
    assert kinds == ["stopped", "stuck", "slipping", "absent", None]
    assert rows["gone"]["reasons"][0] == "Submitted nothing in lab2 or lab3."
    assert rows["never"]["reasons"] == ["Submitted nothing in lab1, lab2 or lab3."]
    assert rows["stuck"]["reasons"][0] == (
        "Solved 1 of 4 problems in lab3 (25%, class 92%); left 3 unsolved after 9 submissions."
    )
    assert rows["fading"]["reasons"][1] == "Had solved 8 of 8 problems before that."
    assert rows["gone"]["attempting"] < 0.6 < rows["stuck"]["attempting"]


def test_one_assignment_with_one_score_is_enough():
    scores = {"low": 0.2, "near": 0.9} | steady(8, 1.0)
    submissions = pl.DataFrame(
        {"student": scores.keys(), "problem": "hw1", "score": scores.values()}
    )
    problems = pl.DataFrame({"problem": ["hw1"], "assignment": ["hw1"]})
    found = early_warning(make_course(submissions, problems=problems))
    assert found.question == "not passing the next assignment"
    assert found.students["student"][:2].to_list() == ["low", "near"]
    assert found.students["behind"].to_numpy() == pytest.approx(
        1 - found.students["share"].to_numpy()
    )
    assert "with a best score of 20%" in found.students["reasons"][0][0]
    assert (found.standing, found.record.height) == ("unchecked", 0)


def test_a_near_miss_is_not_told_as_a_full_score_nor_an_assignment_as_a_number():
    submissions = pl.DataFrame({"student": ["near", "done"], "problem": "p", "score": [0.998, 1]})
    problems = pl.DataFrame({"problem": ["p"], "assignment": ["7"]})
    found = early_warning(make_course(submissions, problems=problems))
    assert found.students["reasons"].list.first().to_list() == [
        "Did not pass assignment 7 after 1 submission, with a best score of 99% "
        "(50% of those who tried passed).",
        "Passed assignment 7, as did 50% of those who tried.",
    ]


def test_a_student_who_has_caught_up_is_not_said_to_be_slipping_or_stuck():
    work = steady(18, "++ ++ ++") | {"joined": ".. .. ++", "mended": "-- -- ++"}
    named = early_warning(lab_course(work)).students.filter("named")
    assert set(named["student", "kind"].rows()) == {("joined", None), ("mended", None)}


def test_a_strong_student_who_is_silent_for_two_weeks_will_probably_fall_behind():
    work = steady(26, "++++ ++++ ++++") | steady(3, "++++ +++- ++--", "x")
    first = early_warning(lab_course(work | {"gone": "++++ .... ...."})).students.row(0, named=True)
    assert first["student"] == "gone"
    assert first["behind"] > 0.5


def test_the_chances_allow_for_an_assignment_that_is_harder_or_easier(monkeypatch):
    course = lab_course(steady(9, "+++ +++") | {"stuck": "--- ---"})
    allowing = early_warning(course).students["behind"]
    monkeypatch.setattr("passcast.warning.forecast.SURPRISE", 0)
    certain = early_warning(course).students["behind"]
    assert certain[-1] < allowing[-1] < allowing[0] < certain[0]


def test_without_earlier_work_nobody_is_named():
    found = early_warning(lab_course(steady(5, "++-.")), assignment="lab1")
    assert not found.informed
    assert not found.students["named"].any()


def test_beginning_late_or_after_the_deadline_raises_the_chance():
    course = lab_course(steady(9, "++ ++") | {"late": "++ ++"}, late={"late"})
    first = early_warning(course).students.row(0, named=True)
    assert first["student"] == "late"
    assert "Began lab2 3 days after most of the class." in first["reasons"]

    due = pl.when(assignment="lab2").then(pl.lit("2026-01-19"))  # the day on which the rest began
    found = early_warning(replace(course, problems=course.problems.with_columns(due=due)))
    assert found.students["behind"][0] > first["behind"]
    overdue = pl.col("reasons").list.contains("Began a problem of lab2 after it was due.")
    assert found.students.filter(overdue)["student"].to_list() == ["late"]


def test_a_lab_that_is_not_yet_due_stays_the_coming_one():
    course = lab_course(steady(9, "++ ++") | {"waiting": "++ .."})

    def due_in(days):
        due = pl.when(assignment="lab2").then(datetime.now(UTC) + timedelta(days=days))
        return replace(course, problems=course.problems.with_columns(due=due))

    assert rows_by_student(early_warning(due_in(-2)))["waiting"]["kind"] == "stopped"
    found = early_warning(due_in(2))
    assert found.question.endswith("of lab2")
    assert rows_by_student(found)["waiting"]["kind"] is None
    feedback = make_feedback(due_in(2), students=["waiting"])
    assert "You have solved all of lab1." in feedback.messages["body"][0]
    assert "lab2" not in feedback.sheets["waiting"]


def test_an_open_lab_is_not_held_against_a_student_when_a_later_one_is_forecast():
    course = lab_course(steady(9, "++ ++ ..") | {"waiting": "++ .. .."})
    due = pl.when(assignment="lab2").then(datetime.now(UTC) + timedelta(days=2))
    course = replace(course, problems=course.problems.with_columns(due=due))
    assert rows_by_student(early_warning(course, assignment="lab3"))["waiting"]["kind"] is None


def test_an_open_first_lab_that_everyone_has_begun_is_told_as_such():
    course = lab_course(steady(3, "+-"))
    due = pl.lit(datetime.now(UTC) + timedelta(days=2))
    course = replace(course, problems=course.problems.with_columns(due=due))
    assert "once the first assignment is over" in make_feedback(course).sheets["s00"]
    assert "no first submission is left to forecast" in make_report(course).html()


@pytest.mark.parametrize("due", ["soon", "01/02/2026"])
def test_deadlines_and_marks_that_cannot_be_read_are_named(due):
    course = lab_course({"a": "++", "b": "+-"}, Exam=["61", "B+"])
    found = early_warning(replace(course, problems=course.problems.with_columns(Due=pl.lit(due))))
    assert f"'{due}' in row 2" in found.notes[0]
    assert "'B+' in row 3" in found.notes[1]


def test_work_already_done_on_the_coming_assignment_counts():
    work = steady(20, "++--") | {"done": "++-- +++.", "begun": "++-- +-.."}
    found = early_warning(lab_course(work))
    rows = rows_by_student(found)
    assert 0 == rows["done"]["behind"] < rows["begun"]["behind"] < rows["s00"]["behind"]
    begun = found.problems.filter(student="begun")
    assert begun["attempt"][:2].to_list() == [1, 1]
    assert begun["solve"][0] == 1 > begun["solve"][1]


def test_a_roster_of_silent_names_does_not_alarm_about_those_who_work():
    work = steady(9, "++ ++") | {"stuck": "-- --"} | steady(30, ".. ..", "x")
    rows = rows_by_student(early_warning(lab_course(work)))
    assert rows["s00"]["behind"] < 0.25
    assert rows["x00"]["behind"] > 0.9
    assert rows["stuck"]["named"]


def test_the_forecast_sees_nothing_of_the_assignment_or_after_it():
    work = simulated_work()
    cut = {student: " ".join(text.split()[:2]) for student, text in work.items()}
    looking_back = early_warning(lab_course(work), assignment="lab3")
    beforehand = early_warning(lab_course(cut, labs=5))
    assert_frame_equal(
        looking_back.students.drop("fell_behind"), beforehand.students.drop("fell_behind")
    )
    assert_frame_equal(looking_back.record, beforehand.record)


def test_work_handed_in_late_does_not_change_the_list_that_was_shown_before_it():
    others = steady(9, "++ ++") | {"stuck": "+- +-"}
    shown = early_warning(lab_course(others | {"late": "++ .."})).students
    course = lab_course({s: f"{text} ++" for s, text in others.items()} | {"late": "++ ++ ++"})
    # They do lab2 just before lab3, a day after the others have begun that.
    is_late = (pl.col("student") == "late") & (pl.col("problem") > "p2")
    delay = pl.when(pl.col("problem") < "p3").then(timedelta(8)).otherwise(timedelta(2))
    time = pl.when(is_late).then(pl.col("time") + delay).otherwise("time")
    course = replace(course, submissions=course.submissions.with_columns(time=time))

    looking_back = early_warning(course, assignment="lab3").students
    assert_frame_equal(looking_back.drop("fell_behind"), shown.drop("fell_behind"))
    replayed = early_warning(course).past_lists["lab3"]
    assert_frame_equal(replayed["student", "behind", "named"], shown["student", "behind", "named"])


def test_students_who_keep_their_own_pace_keep_their_history():
    course = lab_course(steady(5, "++ +- ++") | steady(4, "++ ++ ++", "x"))
    delay = pl.when(pl.col("student") > "x").then(timedelta(60)).otherwise(timedelta(0))
    submissions = course.submissions.with_columns(pl.col("time") + delay)
    found = early_warning(replace(course, submissions=submissions), assignment="lab3")
    assert rows_by_student(found)["x00"]["count"] == 4


def test_the_track_record_is_of_the_lists_that_were_shown():
    course = lab_course(simulated_work())
    found = early_warning(course)
    assert found.record["assignment"].to_list() == ["lab2", "lab3", "lab4"]
    for row in found.record.iter_rows(named=True):
        assert row == pytest.approx(early_warning(course, assignment=row["assignment"]).outcome)
    assert (found.standing, found.ranked_by) == ("useful", "forecast")
    assert found.record["expected"].sum() == pytest.approx(
        found.record["fell_behind"].sum(), rel=0.2
    )


def test_a_list_is_scored_beside_the_count_on_paper():
    students = pl.DataFrame(
        {
            "student": [*"abcd"],
            "behind": [0.9, 0.4, 0.2, 0.1],
            "count": [1, 1, 5, 9],
            "fell_behind": [True, False, True, False],
        }
    ).with_columns(silent=False, share=0.5, solved=0.5)
    row = scored("lab", ranked(students, "forecast"))
    assert (row["named"], row["hits"], row["count_hits"]) == (1, 1, 0.5)
    assert (row["auc"], row["count_auc"]) == (3 / 4, 2.5 / 4)
    assert row["expected"] == pytest.approx(1.6)


def test_the_count_takes_over_where_it_clearly_did_better():
    # Those who did the practice problem keep up, though they start late and need second tries.
    plodders = steady(15, "+ oooo oooo")
    course = lab_course(plodders | steady(15, ". ++++ ++..", "x"), late=plodders)
    practice = course.problems.with_columns(pl.col("assignment").replace("lab1", None))
    found = early_warning(replace(course, problems=practice))
    assert found.record["auc", "count_auc"].row(0) == (0, 1)
    assert found.ranked_by == "count"
    assert found.students["count"].is_sorted()
    assert "plain count" in found.advice[0]


def test_changes_name_who_is_new_and_who_recovered():
    work = steady(8, "++++ ++++") | {"better": "+--- ++++", "worse": "++++ ----"}
    found = early_warning(lab_course(work | {"mended": "+--- ++++", "gone": "++++ ...."}))
    assert sorted(found.changes.new) == ["gone", "worse"]
    assert sorted(found.changes.recovered) == ["better", "mended"]
    assert (found.changes.outcome["fell_behind"], found.changes.outcome["hits"]) == (2, 0)


def test_an_earlier_cohort_shows_which_problems_are_hard_and_how_the_exam_went():
    old = steady(16, "++++ ++-.", "old") | steady(4, "+--- ---+", "weak")
    new = steady(16, "++++") | steady(4, "+---", "x")
    cohort, exam = ["25"] * 20 + ["26"] * 20, ["80"] * 16 + ["40,5"] * 4 + [None] * 20
    found = early_warning(lab_course(old | new, cohort=cohort, exam=exam))
    alone = early_warning(lab_course(new))
    assert found.students["behind"].mean() > alone.students["behind"].mean() + 0.2
    chances = found.problems.filter(student="s00")
    assert chances["attempt"].arg_min() == 3
    assert chances["solve"][2] < chances["solve"][0]
    link = found.exam
    assert (link.cohort, link.named, link.named_mean, link.others_mean) == ("25", 4, 40.5, 80)
    assert "worse in the exam" in link.summary


def test_how_a_retaker_did_last_time_informs_the_forecast():
    old = lab_course(steady(6, "++ ++", "old") | {"weak": "-- ..", "strong": "++ ++"})
    work = steady(6, "++") | {"weak": "++", "strong": "++"}
    new = lab_course(work, cohort="26")
    a_year_ago = old.submissions.with_columns(pl.col("time") - timedelta(365), submission=None)
    course = make_course(
        pl.concat([a_year_ago, new.submissions.with_columns(submission=None)]),
        students=pl.concat([old.students.head(6).with_columns(cohort=pl.lit("25")), new.students]),
        problems=new.problems,
    )
    rows = rows_by_student(early_warning(course))
    assert rows["weak"]["behind"] > rows["s00"]["behind"] > rows["strong"]["behind"] > 0
    assert rows["weak"]["reasons"][-1] == "Is taking the course again."


def judge(timed):
    """For 150 days each user solves a problem of their own every third day, but for two."""
    start = datetime(2026, 1, 1, tzinfo=UTC)
    rows = [
        (user, f"{user}-{day}", start + timedelta(day), "wrong" if user == "failing" else "pass")
        for user in ["quiet", "failing", *"abcdefgh"]
        for day in range(0, 90 if user == "quiet" else 150, 3)
    ]
    table = pl.DataFrame(rows, ["student", "problem", "time", "verdict"], orient="row")
    return make_course(table if timed else table.drop("time"))


def test_on_a_judge_it_forecasts_the_next_month_or_the_next_run():
    by_month, by_run = early_warning(judge(timed=True)), early_warning(judge(timed=False))
    assert "next 30 days" in by_month.question
    assert set(by_month.students["student", "kind"][:2].rows()) == {
        ("failing", "stuck"),
        ("quiet", "stopped"),
    }
    assert "next run of 10 problems" in by_run.question
    assert by_run.students.filter("named")["student"].to_list() == ["failing"]
    assert by_run.problems.is_empty()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_any_small_course_gets_a_coherent_list_and_feedback(seed):
    random = np.random.default_rng(seed)
    students, labs, size = random.integers(1, 6), random.integers(1, 4), random.integers(1, 4)
    letters = random.choice([*"+o-."], (students, labs, size), p=random.dirichlet([0.5] * 4))
    letters[0, 0, 0] = "-"
    work = {f"s{n}": " ".join(map("".join, own)) for n, own in enumerate(letters)}
    cohorts = np.sort(random.choice(["25", "26"], students))
    course = lab_course(work, labs + random.integers(2), cohort=cohorts)
    if random.random() < 0.4:
        course = replace(
            course, problems=course.problems.with_columns(assignment=pl.lit(None, pl.String))
        )
    if random.random() < 0.4:
        untimed = course.submissions.with_columns(time=pl.when(False).then("time"))
        course = replace(course, submissions=untimed)

    for assignment in [None, *course.assignments]:
        found = early_warning(course, assignment=assignment)
        assert found.students.select(
            pl.col("behind").is_between(0, 1).all()
            & pl.col("share").is_between(0, pl.col("attempting") + 1e-9).all()
            & (pl.col("attempting") <= 1).all()
        ).item()
        assert found.students["named"].is_sorted(descending=True)
    assert set(make_feedback(course).sheets) == set(found.students["student"])


def test_contests_that_few_share_are_no_assignments_to_keep_up_with():
    course = judge(timed=True)
    contests = replace(course, problems=course.problems.with_columns(assignment="problem"))
    assert "next 30 days" in early_warning(contests).question
    assert len(practice_problems(contests)) == course.problems.height


def test_the_chance_of_too_few_solves_is_the_beta_binomials():
    needed, trials, mean = np.array([3.0, 0, 8]), np.array([4.0, 2, 10]), np.array([0.7, 0.5, 0.9])
    expected = betabinom.cdf(needed - 1, trials, 2 * mean, 2 * (1 - mean))
    assert _fewer_than(needed, trials, mean, np.full(3, 2.0)) == pytest.approx(expected)


def test_evaluate_scores_the_warning_beside_the_count(cli, tmp_path):
    course = lab_course(simulated_work(labs=2))
    write_course(course, tmp_path / "course")
    count, warning = json.loads(
        cli("evaluate", tmp_path / "course", "--target", "behind", "--json").out
    )
    record = early_warning(course).record.row(0, named=True)
    assert (count["method"], count["auc"]) == ("count", pytest.approx(record["count_auc"]))
    assert warning["auc"] == pytest.approx(record["auc"])
    assert warning["auc_low"] < warning["auc"] < warning["auc_high"]
    assert (
        "takes no method"
        in cli("evaluate", tmp_path / "course", "--target", "behind", "--method", "irt").err
    )


def test_the_command_writes_the_list(cli, tmp_path):
    write_course(lab_course(steady(9, "++ ++") | {"gone": "++ .."}), tmp_path / "course")
    run = cli("warn", tmp_path / "course")
    assert pl.read_csv(io.StringIO(run.out))["student", "kind"].row(0) == ("gone", "stopped")
    assert "Falling behind means" in run.err
    assert len(cli("warn", tmp_path / "course", "--by-problem").out.splitlines()) == 1 + 10 * 2
