"""An import from end to end."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from passcast import grading
from passcast.concepts import derive_concepts
from passcast.course import Course, make_course, read_course, read_table, write_course, write_table
from passcast.course.folder import is_course, mistakes_file_in, table_files
from passcast.errors import UserError
from passcast.importers import authority, catalogue, cohorts, pseudonyms, submissions, untimed
from passcast.importers.account import (
    COUNTED,
    Imported,
    corrections_note,
    dates_note,
    remarks,
)
from passcast.importers.extract import LEFT_OUT, Extract, flat_results
from passcast.importers.files import has_columns
from passcast.importers.formats.codeworkout import with_entries
from passcast.importers.identities import (
    namesakes_note,
    people_in,
    remove_staff,
    students_of,
    unify,
)
from passcast.importers.marks import attach_marks
from passcast.importers.options import Options
from passcast.importers.parts import split_labs
from passcast.importers.pseudonyms import IS_PSEUDONYM, KEY
from passcast.importers.record import Record
from passcast.importers.sources import Source, read_sources
from passcast.progress import log
from passcast.storage import atomic_file, turn

LEFT_OUT_FILE = "import-left-out.csv"


def open_course(sources: Sequence[Path | str], *, format: str | None = None) -> Course:
    """A course folder as it is, or any other sources imported in memory."""
    if len(sources) == 1 and format is None and is_course(Path(sources[0])):
        return read_course(sources[0])
    imported = import_course(sources, format=format)
    log.info("%s", imported.account())
    return imported.course


def import_into(
    folder: Path | str, sources: Source, key: Path | str | None = None, **options: Any
) -> Imported:
    """Import into a course folder, new or not. Pseudonyms' key is `FOLDER.key.csv` unless named."""
    folder = Path(folder).resolve()
    key_file = Path(key).resolve() if key else folder.with_name(f"{folder.name}.key.csv")
    if key_file.is_relative_to(folder):
        raise UserError(f"Keep the key outside the course folder, not at {key}.")
    named = {Path(it).resolve() for it in _listed(sources) if isinstance(it, str | Path)}
    if own := named.intersection([folder, *table_files(folder)]):
        raise UserError(f"{own.pop()} would be overwritten by its own import; choose another -o.")
    # Files and rows can be named after students, so with pseudonyms these stay with the key.
    private = key_file.with_name(f"{folder.name}.private")
    private_listing = key_file.with_name(f"{folder.name}.{LEFT_OUT_FILE}")
    outputs = (folder, key_file, private, private_listing)
    with turn(folder):
        course = read_course(folder) if is_course(folder) else None
        hiding = options.get("pseudonymise") or (course and _pseudonyms(course.students))
        if key and not hiding:
            raise UserError("--key is for a course with pseudonyms; give --pseudonymise too.")
        known = _read_key(key_file) if hiding and key_file.exists() else None
        record = Record.read(folder) if course else None
        imported = import_course(sources, course, known, record, ignore=outputs, **options)
        notes = list(imported.notes)
        if imported.key is not None:
            _write_key(imported.key, key_file)
            notes.append(f"The key to the pseudonyms is {key_file}. Keep it, and do not share it.")
        write_course(imported.course, folder)
        imported.record.write(folder)
        notes += _list_left_out(imported.left_out, folder, private_listing if hiding else None)
        if imported.key is not None and options.get("pseudonymise"):
            moved = pseudonyms.move_side_files(folder, imported.key, private)
            notes += [f"{name} may name students, so it is now in {private}." for name in moved]
    return replace(imported, notes=notes)


def import_course(
    sources: Source,
    into: Course | None = None,
    key: pl.DataFrame | None = None,
    record: Record | None = None,
    **options: Any,
) -> Imported:
    """Read one source or a list of them, and add what is new to `into`. See `Options`.

    With the `key` of an earlier import, students get the same pseudonyms again. With its `record`,
    what has been corrected in `into` since then stays.
    """
    chosen = Options(**options)
    record = record or Record()
    old = Extract("the course")
    if into:
        old.add_course(into)
    new = read_sources(_listed(sources), chosen)
    extracts = [old, *new]
    for extract in extracts:
        untimed.forget_assumed_times(extract)
    known = pl.DataFrame(schema=KEY) if key is None else key
    met = people_in([known, *old.catalogue("students")])["student"]

    submissions.attach_results(extracts)
    unify(extracts, known, record)
    notes = namesakes_note(met, people_in(students_of(new))["student"])
    _check_key(old, new, key)
    if chosen.pseudonymise or key is not None:  # staff are erased from others' work too
        key = pseudonyms.extended_key(extracts, known)
    remove_staff(extracts, chosen.staff, known)
    has_new_programs = attach_marks(extracts, key)
    authority.settle(old, new)
    notes += split_labs(extracts)
    for extract in new:
        submissions.keep_usable(extract)
        extract.notes += dates_note(extract)
    notes += dict.fromkeys(note for extract in new for note in extract.notes)
    if chosen.assignment:
        catalogue.assign(new, chosen.assignment)
    if key is not None:
        again = chosen.pseudonymise or has_new_programs or not key.equals(known)
        record = pseudonyms.pseudonymise(extracts, key, record, again)
    notes += cohorts.assign(extracts, chosen.cohort)  # once all use the same ids as the course

    imported = _merged(extracts, record, pseudonyms.secret_of(key), chosen.overwrite)
    course = _completed(imported.course, chosen)
    course, mistakes_notes = _with_mistakes_file(course, into, _listed(sources))
    added = {name: course.tables[name].height - len(old.tables.get(name, ())) for name in COUNTED}
    notes += [
        *imported.notes,
        *untimed.assumed_times_note(new, course.submissions),
        *mistakes_notes,
        *remarks(course),
    ]
    return replace(imported, course=course, added=added, notes=notes, key=key)


def _listed(sources: Source) -> Sequence[Source]:
    return sources if isinstance(sources, list | tuple) else [sources]


def _merged(extracts: Sequence[Extract], record: Record, secret: str, overwrite: bool) -> Imported:
    """The course that the extracts make together."""
    log = submissions.merge(extracts, record, secret, overwrite)
    judged = log.results.join(log.submissions.select("submission", "problem"), on="submission")
    in_use = {"students": log.submissions, "problems": log.submissions, "tests": judged}
    recorded = record.cells.clear() if overwrite else record.cells
    cells, corrections = catalogue.keep_news(extracts, recorded, in_use, secret)
    students, rows = cohorts.merge_students(extracts, untimed.with_assumed_times(log.submissions))
    problems = catalogue.merge_problems(extracts, rows)
    left_out = pl.concat(extract.left_out for extract in extracts)
    if students.is_empty() and problems.is_empty():
        reasons = left_out["reason"].unique(maintain_order=True).head(5)
        raise UserError(f"There is nothing to import: {'; '.join(reasons) or 'no rows'}.")
    judged_before = flat_results(extracts[0].submissions, "problem")
    tests = catalogue.merge_tests(extracts, judged_before, judged)
    graph = catalogue.merge("graph", extracts)
    return Imported(
        make_course(rows, log.results, students, problems, tests, graph),
        added={},
        already_there=log.changes.repeated,
        left_out=left_out,
        notes=corrections_note(log.changes.times, log.changes.overruled + corrections),
        changed_outcomes=log.changes.outcomes,
        record=log.record.with_cells(cells),
    )


def _completed(course: Course, options: Options) -> Course:
    """With what follows from the course's programs: entries, tests and concepts."""
    course = with_entries(course)
    if course.problems["test_files"].count():  # only then is the grader loaded
        course = grading.list_tests(course)
    has_programs = course.submissions["code"].count() or course.problems["solution"].count()
    if options.derive_concepts and has_programs:
        course = derive_concepts(course)
    marked = pl.col("concepts_derived").replace(False, None)
    return replace(course, problems=course.problems.with_columns(marked))


def _with_mistakes_file(
    course: Course, into: Course | None, sources: Sequence[Source]
) -> tuple[Course, list[str]]:
    """The course keeps its own catalogue of mistakes, or takes the first among the sources."""
    found = [mistakes_file_in(Path(it)) for it in sources if isinstance(it, str | Path)]
    files = [file for file in (into and into.mistakes_file, *found) if file]
    if not files:
        return course, []
    kept = files[0]
    others = [file for file in files if file.read_bytes() != kept.read_bytes()]
    notes = [f"{other} was not taken, as the course uses {kept}." for other in others]
    return replace(course, mistakes_file=kept), notes


def _list_left_out(rows: pl.DataFrame, folder: Path, elsewhere: Path | None) -> list[str]:
    """Replace the last import's list. A file of the user's that has its name is left alone."""
    listing = elsewhere or folder / LEFT_OUT_FILE
    for path in {listing, folder / LEFT_OUT_FILE}:
        if has_columns(path, *LEFT_OUT):
            path.unlink()
    if rows.is_empty():
        return []
    if listing.exists():
        return [f"The rows that were left out are not listed, as {listing} is a file of yours."]
    write_table(rows, listing)
    return [f"Every row that was left out is listed in {listing}."]


def _pseudonyms(students: pl.DataFrame) -> set[str]:
    return set(students.filter(IS_PSEUDONYM)["student"])


def _check_key(old: Extract, new: Sequence[Extract], key: pl.DataFrame | None) -> None:
    """Without its key, a pseudonymised course would get everyone a second time, by name."""
    held = _pseudonyms(old.tables["students"]) if "students" in old.tables else set()
    arriving = people_in(students_of(new))
    by_name = arriving.height > len(_pseudonyms(arriving))
    if by_name and held and (key is None or held.isdisjoint(key["pseudonym"])):
        raise UserError(
            "The course is pseudonymised. To add students' work, name its key: --key FILE."
        )


def _read_key(path: Path) -> pl.DataFrame:
    key = read_table(path)
    if key.columns != list(KEY):
        raise UserError(f"{path} is not a key to pseudonyms; name another file with --key.")
    return key


def _write_key(key: pl.DataFrame, path: Path) -> None:
    with atomic_file(path) as draft:
        write_table(key, draft)
        draft.chmod(0o600)
