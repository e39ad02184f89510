import csv
import io
import random

import polars as pl
import pytest

from passcast import UserError
from passcast.course import read_table, write_table
from passcast.course.schema import ROW
from passcast.course.tables import read_numbered, to_csv

CLEAN = 'student,problem,code\n007,loops,"if a, b:\n    print(""é"");"\nJosé,sums,  x\n'
ROWS = [("007", "loops", 'if a, b:\n    print("é");'), ("José", "sums", "  x")]


def saved(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([("student", "problem", "code"), *ROWS])
    return text.getvalue().encode()


AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "title": f"Lab results, week 3\n\n{CLEAN}".encode(),
    "padded title": f"Lab results,,\n,,\n{CLEAN}".encode(),
    "sep line": b"sep=;\r\n" + saved(delimiter=";"),
    "empty rows": CLEAN.replace("\nJos", "\n\n  \n,,\nJos").encode() + b",,\n\n",
    "empty column": saved(lineterminator=",\n"),
    "spaces": b'student, problem, code\n007, loops, "if a, b:\n    print(""\xc3\xa9"");"\n'
    b'Jos\xc3\xa9, sums, "  x"\n',
}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_csv_reads_the_same_however_it_was_saved(tmp_path, form):
    path = tmp_path / "marks [1].CSV"
    path.write_bytes(AS_PEOPLE_SAVE_IT[form])
    table = read_table(path)
    assert table.columns == ["student", "problem", "code"]
    assert table.rows() == ROWS


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    (tmp_path / "a.csv").write_text('Title\n\nstudent,code\na,"two\nlines"\n\nb,x\n')
    assert read_numbered(tmp_path / "a.csv")[ROW].to_list() == [4, 6]


def test_a_workbook_gives_its_most_familiar_sheet(tmp_path, caplog):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "Marked on Friday")
        marks = pl.DataFrame({"student": ["007"], "problem": [12], "score": [0.5]})
        marks.write_excel(book, "Marks", position="B3")
    assert read_table(tmp_path / "a.xlsx").rows() == [("007", "12", "0.5")]
    assert "not Notes" in caplog.text


def test_json_lines_become_text_columns(tmp_path):
    lines = '{"student": 7, "tags": ["a", "b"], "tests": {"x": true}}\n\n{"student": "007"}\n'
    (tmp_path / "a.jsonl").write_text(lines)
    assert read_table(tmp_path / "a.jsonl").to_dict(as_series=False) == {
        "student": ["7", "007"],
        "tags": ["a;b", None],
        "tests.x": ["true", None],
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "student,score\na,1\nb,0,5\n", "row 3: more cells than the header"),
        ("a.csv", 'student,code\na,x\nb,"open\nc,y\n', "row 3: a quoted cell is not closed"),
        ("a.csv", "student,problem,student\na,b,c\n", "two columns are named 'student'"),
        ("a.parquet", "student\n", "not a Parquet file"),
        ("a.xlsx", "student\n", "not a workbook"),
        ("a.jsonl", '{"a": 1}\n{"a":\n', "row 2, is not JSON"),
        ("a.jsonl", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / name)


def test_written_csv_holds_no_formula_and_reads_back_unchanged(tmp_path):
    rng = random.Random(0)
    cells = ["".join(rng.choices("=+-@'\"\t\r\n ,;a1", k=rng.randrange(6))) for _ in range(3000)]
    table = pl.DataFrame({"student": "a", "code": [*cells, None], "=name": "=1+1"})
    write_table(table, tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv").equals(table)
    for row in csv.reader(io.StringIO(to_csv(table), newline="")):
        for cell in row:
            assert not cell.startswith(tuple("=+-@\t\r")) or cell[1:].isdigit()


def test_a_character_literal_is_not_taken_for_a_guarded_cell(tmp_path):
    (tmp_path / "tests.csv").write_text("test,input\na,\"'+', 1\"\nb,'-'\nc,'=A1\n")
    assert read_table(tmp_path / "tests.csv")["input"].to_list() == ["'+', 1", "'-'", "=A1"]


def test_any_header_can_be_written_again(tmp_path):
    (tmp_path / "a.csv").write_text(",student,^a.*$,*,note,note\n0,a,1,2,3,4\n")
    header = "column 1,student,^a.*$ 3,* 4,note,note 6"
    assert to_csv(read_table(tmp_path / "a.csv")) == f"{header}\n0,a,1,2,3,4\n"


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"must end in \.csv or \.parquet"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "forecasts.txt")
    assert not list(tmp_path.iterdir())
