"""The course folder on disk."""

from pathlib import Path

from passcast.course.course import Course
from passcast.course.schema import COLUMNS
from passcast.course.tables import read_table, write_table
from passcast.course.validation import make_course
from passcast.errors import UserError
from passcast.storage import atomic_folder

FILES = tuple(f"{name}.{ending}" for name in COLUMNS for ending in ("csv", "parquet"))


def read_course(folder: Path | str) -> Course:
    paths = [Path(folder) / name for name in FILES]
    tables = {path.stem: read_table(path) for path in paths if path.exists()}
    if "submissions" not in tables:
        raise UserError(f"{folder} has no submissions.csv or submissions.parquet.")
    return make_course(**tables)


def write_course(course: Course, folder: Path | str) -> None:
    with atomic_folder(Path(folder), owns=FILES) as draft:
        for name, table in course.tables.items():
            write_table(table, draft / f"{name}.parquet")
