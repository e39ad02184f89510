"""The demo on disk: the simulated course beside its report."""

from pathlib import Path

from passcast.course import read_course, write_course
from passcast.demo.course import COHORTS, demo_course
from passcast.errors import UserError


def write_demo(folder: Path | str, students: int = 60, seed: int = 0) -> Path:
    """Write `course` and `report.html` into the folder, and return the report's path."""
    from passcast.report import report

    tables, page = Path(folder) / "course", Path(folder) / "report.html"
    if (tables.exists() or page.exists()) and not _is_simulated(tables):
        raise UserError(f"{folder} holds a course or report that is not the demo's; name another.")
    course = demo_course(students, seed=seed)
    write_course(course, tables)
    report(course, simulated=True, seed=seed).save(page)
    return page


def _is_simulated(tables: Path) -> bool:
    try:
        return set(read_course(tables).students["cohort"]) == set(COHORTS)
    except UserError:
        return False
