import polars as pl
import pytest

from passcast import UserError
from passcast.importers import import_course

MARKS = pl.DataFrame(
    {
        "User ID": ["007", "007", "b"],
        "Exercise": ["loops", "loops", "sums"],
        "Submitted At": ["2026-01-05 10:00:00", "2026-01-05 10:05:00", "2026-01-06 09:00:00"],
        "Result": ["WA", "Accepted", "TLE"],
        "Homework": "week 1",
    }
)


@pytest.fixture
def table(files):
    return lambda text, **options: import_course(files({"marks.csv": text}), **options)


def results_of(course):
    rows = course.submissions.join(course.results, on="submission", maintain_order="left_right")
    return rows.select("student", "test", "verdict_right").rows()


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "parquet", "jsonl", "json", "frame"])
def test_usual_names_and_spellings_in_every_kind_of_table(tmp_path, ending):
    path = tmp_path / f"marks.{ending}"
    writers = {
        "csv": MARKS.write_csv,
        "tsv": lambda path: MARKS.write_csv(path, separator="\t"),
        "xlsx": MARKS.write_excel,
        "parquet": MARKS.write_parquet,
        "json": MARKS.write_json,
        "jsonl": MARKS.write_ndjson,
    }
    if ending in writers:
        writers[ending](path)
    course = import_course(path if ending in writers else MARKS).course
    minute = pl.col("time").dt.minute()
    assert course.submissions.select("student", "problem", minute, "verdict").rows() == [
        ("007", "loops", 0, "wrong"),
        ("007", "loops", 5, "pass"),
        ("b", "sums", 0, "timeout"),
    ]
    assert course.assignments == ["week 1"]


def test_the_error_shows_the_option_and_the_option_works(files, cli, tmp_path):
    source = files({"marks.csv": "Kid,Task,Result\na,p,Redo\n"})
    command = ["import", source, "-o", tmp_path / "course"]
    assert "--column student=COLUMN" in cli(*command).err
    command += ["--column", "student=kid"]
    failed = cli(*command)
    assert failed.status == 1
    assert "row 2 ('Redo'): unknown verdict" in failed.err
    assert not (tmp_path / "course").exists()
    done = cli(*command, "--verdict", "redo=wrong")
    assert "The course has 1 student, 1 problem, 0 tests, 1 submission." in done.out


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("student,problem,score\na,p,0.25\nb,p,1\n", {}),
        ("student;problem;score\na;p;0,25\nb;p;1\n", {}),
        ("student,problem,score\na,p,25%\nb,p,100%\n", {}),
        ("student,problem,Score (%)\na,p,25\nb,p,100\n", {}),
        ("student,problem,Result\na,p,25\nb,p,100\n", {}),
        ("student,problem,Points\na,p,2/8\nb,p,4/4\n", {}),
        ("student,problem,Points,Max Points\na,p,2,8\nb,q,5,4\n", {}),
        ("student,problem,Points,Status\na,p,2,graded\nb,p,8,late\n", {"max_score": 8}),
    ],
)
def test_scores_on_any_scale(table, text, options):
    assert table(text, **options).course.submissions["score"].to_list() == [0.25, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student,problem,score\na,p,2\nb,p,8\n", "needs its maximum"),
        ("student,problem,score\na,q,100\n" + "a,p,10\n" * 10, "needs its maximum"),
        ("student,problem,score,max\na,p,2,\n", "no maximum"),
        ("student,problem,score\na,p,-1\n", "between 0 and 1"),
        ("student,problem,date,score\na,p,01/02/2026,1\n", "--day-first or --month-first"),
        ("student,problem,time,verdict\na,p,0.31,WA\na,p,0.02,AC\n", "how long programs ran"),
        ("student,Aufgabe,Ergebnis\na,p,1\n", "--column problem=COLUMN"),
        ("Kind,task,Ergebnis\na,p,1\n", "--column student=COLUMN"),
        ("student,score\na,1\n", "--problem NAME"),
        ("student,problem,remark\na,p,fine\n", "--column verdict=COLUMN"),
        ("student,problem,score\n", "nothing to import"),
    ],
)
def test_what_is_unclear_is_asked(table, text, message):
    with pytest.raises(UserError, match=message):
        table(text)


def test_cells_decide_what_an_unclear_name_means(table):
    course = table(
        "Members,Task,Rating,Date,Time,Submission,Status\n"
        '"a; b",p,1500,2026-01-05,15 ms,"x = 1\ny = 2",AC\n'
        "a,p,1520,2026-01-06,0 ms,x = 2,WA\n"
    ).course
    assert course.submissions.select("student", "team", pl.col("time").dt.day(), "code").rows() == [
        ("a", "a+b", 5, "x = 1\ny = 2"),
        ("b", "a+b", 5, "x = 1\ny = 2"),
        ("a", None, 6, "x = 2"),
    ]
    assert course.problems["difficulty"].to_list() == [None]


def test_difficulty_may_be_a_word(table):
    course = table("user,task,difficulty,score\na,p,Easy,1\na,q,Hard,0\n").course
    assert course.problems["difficulty"].to_list() == [1, 3]


def test_a_date_beside_a_time_of_day(table):
    text = "student,problem,Date,Time,score\na,p,01/02/2026,2:30 PM,1\n"
    course = table(text, day_first=True, time_zone="Europe/Paris").course
    assert str(course.submissions["time"][0]) == "2026-02-01 13:30:00+00:00"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,task,test_1,test_2\na,p,1,0\na,p,1,1\nb,p,,FAIL\n", {}),
        ("user,task,score,test_1,test_2\na,p,0,2,1\na,p,1,2,3\nb,p,0,,0\n", {}),
        ("user,task,late,test_1,test_2\na,p,no,1,0\na,p,no,1,1\nb,p,no,,0\n", {"tests": ["test*"]}),
        (
            "user,task,test,passed\n"
            "a,p,test_1,yes\na,p,test_2,no\nb,p,test_2,no\na,p,test_1,yes\na,p,test_2,yes\n",
            {},
        ),
        (
            "user,task,attempt,test,points,max\n"
            "a,p,1,test_1,2,2\na,p,2,test_1,2,2\na,p,1,test_2,1,3\na,p,2,test_2,3,3\nb,p,1,test_2,0,3",
            {},
        ),
    ],
    ids=["wide", "wide points", "wide named", "long", "long points"],
)
def test_results_come_wide_or_long(table, text, options):
    course = table(text, **options).course
    assert sorted(results_of(course), key=lambda row: row[0]) == [
        *[("a", "test_1", "pass"), ("a", "test_2", "wrong")],
        *[("a", "test_1", "pass"), ("a", "test_2", "pass")],
        ("b", "test_2", "wrong"),
    ]
    assert course.attempts["passed"].to_list() == [False, True, False]


def test_separate_tables_of_results_problems_and_tests(files):
    folder = files(
        {
            "data/submissions.csv": "Run ID,User,Task,Code\n1,a,Loops,x = 1\n",
            "data/checks.csv": "Run ID,Test,Status\n1,t,OK\n9,t,OK\n",
            "data/tasks.csv": "Task,Name,Tags\nLoops,Counting,for;while\n",
            "data/cases.csv": "Task,Test,Input,Expected Output\nloops,t,3,6\n",
            "data/photo.png": "",
        }
    )
    imported = import_course(folder)
    assert results_of(imported.course) == [("a", "t", "pass")]
    assert imported.course.problems.select("title", "concepts").rows() == [
        ("Counting", "for;while")
    ]
    assert imported.course.tests.select("input", "expected").rows() == [("3", "6")]
    assert set(imported.left_out["reason"]) == {
        "a result for an unknown submission",
        "not in a known format",
    }


def test_every_row_is_kept_or_accounted_for(table):
    imported = table(
        "id,student,role,problem,submission,time,verdict,code\n"
        "2,a,Student,p,1,2026-01-05,AC,x\n"
        "3,a,Student,p,1,2026-01-05,AC,x\n"
        "4,t,TA,p,2,2026-01-05,AC,x\n"
        "5,b,Student,p,3,2026-01-05,pending,\n"
        "6,b,Student,p,4,2026-01-05,pending,x\n"
        "7,b,Student,p,5,,AC,x\n"
        f"8,b,Student,p,6,2026-01-06,AC,{'x' * 1_000_001}\n"
        "9,Total,,,,,12,\n"
    )
    assert imported.course.submissions["id"].to_list() == ["2", "6", "8"]
    assert dict(imported.left_out.select("row", "reason").rows()) == {
        "3": "a repeated row",
        "4": "staff",
        "5": "no outcome and no code",
        "7": "no time, though other rows have one",
        "8": "code longer than 1,000,000 bytes (its outcome is kept)",
        "9": "a row of totals",
    }
    assert imported.course.students["student"].to_list() == ["a", "b"]


def test_equal_times_keep_their_order_in_a_table_that_runs_either_way(table):
    rows = ["a,p,2026-01-05,WA", "a,p,2026-01-05,AC", *(f"a,q,2026-01-0{n},AC" for n in "678")]
    for lines in (rows, rows[::-1]):
        course = table("\n".join(["student,problem,date,verdict", *lines])).course
        assert course.attempts["verdict"].to_list() == ["wrong", *["pass"] * 4]


def test_assistments_order_and_skills(table):
    course = table(
        "order_id,user_id,problem_id,correct,skill_id,skill_name\n"
        "100,7,c,1,1,Area\n8,7,a,0,2,Ratio\n9,7,b,1,2,Ratio\n100,7,c,1,2,Ratio\n"
    ).course
    assert course.attempts["problem"].to_list() == ["a", "b", "c"]
    assert course.problems["concepts"].to_list() == ["Ratio", "Ratio", "Area;Ratio"]


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        ("problem,title,difficulty\np,Sums,1\nq,Lists,2\nTotal,,3\n", ["p", "q"]),
        ("problem,difficulty\np,1\nq,2\nSum,3\nAverage,1.5\n", ["p", "q"]),
        ("student,problem,score\na,p,1\nb,p,0\nTotal,Total,1\n", ["p"]),
        ("problem,title,difficulty\np,Sums,1\ntotal,Add up,1\n", ["p", "total"]),
        ("problem,difficulty\np,1\nq,2\nsum,2\n", ["p", "q", "sum"]),
        ("student,problem,score\na,p,1\nb,p,0\na,sum,1\n", ["p", "sum"]),
    ],
)
def test_a_row_of_totals_is_no_problem(table, text, problems):
    assert table(text).course.problems["problem"].to_list() == problems


def test_a_dot_among_decimal_commas_marks_thousands(table):
    course = table("problem;difficulty\np;1,5\nq;1.200\nr;1.200,5\n").course
    assert course.problems["difficulty"].to_list() == [1.5, 1200, 1200.5]
    with pytest.raises(UserError, match=r"row 3 \('1.200'\).*thousands"):
        table("problem;difficulty;time_limit\np;800;0,5\nq;1.200;2\n")
    with pytest.raises(UserError, match=r"row 3 \('1.500'\).*thousands"):
        table("student;problem;points;max points\na;p;7,5;10\na;q;1.000;1.500\n")


def test_a_sum_of_points_with_a_rounding_error_is_full_marks(table):
    text = "student,problem,score,max\na,p,3.9999999999999996,4\nb,p,3.99,4\n"
    assert table(text).course.attempts["passed"].to_list() == [True, False]


def test_rows_of_tests_keep_a_score_that_is_out_of_the_given_maximum(table):
    text = (
        "student,problem,test,verdict,score\n"
        "a,p,x,pass,8\na,p,y,pass,8\nb,p,x,pass,5\nb,p,y,fail,5\nc,p,x,pass,10\nc,p,y,pass,10\n"
    )
    assert table(text, max_score=10).course.attempts["passed"].to_list() == [False, False, True]


def test_no_points_for_passed_tests_is_the_score_of_the_whole_submission(table):
    text = (
        "student,problem,test,verdict,score,max\n"
        "a,p,x,pass,0,10\na,p,y,pass,0,10\nb,p,x,pass,10,10\nb,p,y,pass,10,10\n"
    )
    assert table(text).course.attempts["passed"].to_list() == [False, True]


@pytest.mark.parametrize(("late", "full"), [(0.9, 1), (90, 100)])
def test_a_late_penalty_counts_though_no_submission_has_mixed_results(table, late, full):
    rows = [f"a,p,{test},pass,{late}\nb,p,{test},pass,{full}\n" for test in "xy"]
    course = table("student,problem,test,verdict,score\n" + "".join(rows)).course
    assert course.attempts["passed"].to_list() == [False, True]


def test_each_tests_own_points_are_not_the_score_of_the_submission(table):
    text = "student,problem,test,verdict,score\na,p,x,pass,5\na,p,y,pass,5\nb,p,x,fail,0\n"
    assert table(text, max_score=10).course.attempts["passed"].to_list() == [True, False]


def test_scores_that_have_no_maximum_are_not_left_out_in_silence(table):
    text = "student,problem,test,verdict,score\na,p,x,pass,7\na,p,y,fail,7\n"
    assert "--max-score" in table(text).account()
