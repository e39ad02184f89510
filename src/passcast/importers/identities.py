"""Telling that two sources speak of the same student, problem or test, and who is no student."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import polars as pl

from passcast.course import cells
from passcast.course.ids import nearest_note
from passcast.course.spellings import as_listed, rivals
from passcast.course.test_names import same_tests
from passcast.importers.extract import Extract, flat_results, with_results
from passcast.importers.namesakes import Person, best_match, combined, given_id, unused_id
from passcast.importers.record import Record
from passcast.progress import log

MARKS = ("student", "email", "sid")
NAMESAKES_SHOWN = 3


def students_of(extracts: Sequence[Extract]) -> list[pl.DataFrame]:
    return [table for extract in extracts for table in extract.catalogue("students")]


def people_in(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The fields of `Person`: one row for each student in these tables."""
    blank = pl.DataFrame(schema=dict.fromkeys(Person._fields, pl.String))
    rows = pl.concat([blank, *tables], how="diagonal_relaxed")
    rows = pl.DataFrame([cells.labels(rows[column]) for column in blank.columns])
    # Canvas's files say `lovelaceada`, which must not displace a full name.
    in_full = pl.col("name").filter(pl.col("name").str.contains(" ")).last()
    people = rows.group_by("student", maintain_order=True)
    latest = people.agg(pl.all().drop_nulls().last(), in_full=in_full)
    return latest.with_columns(name=pl.coalesce("in_full", "name")).drop("in_full")


def unify(extracts: Sequence[Extract], key: pl.DataFrame, record: Record) -> None:
    """Give each student, problem and test the id under which it came first.

    The first extract is the course. Students are the same if their ids, e-mail addresses or
    student numbers meet, in any letter case, unless `namesakes` tells them apart.
    """
    register = _Register(record)
    register.enrol(people_in([key, *extracts[0].catalogue("students")]))
    described = _described_once(extracts[1:])
    problems = pl.Series("problem", dtype=pl.String)
    for extract in extracts:
        if extract is not extracts[0]:
            _identify(extract, register, described)
        for table in (*extract.catalogue("problems"), *extract.catalogue("tests")):
            listed = pl.concat([problems, _listed_apart(extract, "problem")])
            spelled = as_listed(table["problem"], listed)
            _rename(extract, "problem", dict(zip(table["problem"], spelled, strict=True)))
            problems = pl.concat([problems, spelled]).unique(maintain_order=True)
    _unify_tests(extracts)


def _described_once(extracts: Sequence[Extract]) -> pl.DataFrame:
    """What several sources say together of each id that they do not give to two people."""
    tables = students_of(extracts) if len(extracts) > 1 else []
    people = pl.concat([people_in([]), *(people_in([table]) for table in tables)])
    is_one = pl.col("email", "name").drop_nulls().n_unique().over("student") <= 1
    return people_in([people.filter(pl.all_horizontal(is_one))])


def _identify(extract: Extract, register: "_Register", described: pl.DataFrame) -> None:
    """Give a source's students the course's ids. A roster says who the ids of a bare log are."""
    people = people_in(extract.catalogue("students"))
    if extract.options.cohort:
        people = people.with_columns(cohort=pl.lit(extract.options.cohort))
    filled = people.update(described, on="student", maintain_order="left")
    people = filled.update(people)  # the source's own word comes first
    found = register.enter(people, _listed_apart(extract, "student"))
    other_ids = {given: person.other_id for given, person in found.items() if person.other_id}
    for tables in (extract.tables, extract.mentions):
        if other_ids and "students" in tables:
            other_id = pl.col("student").replace_strict(other_ids, default=None)
            tables["students"] = tables["students"].with_columns(other_id=other_id)
    _rename(extract, "student", {given: person.student for given, person in found.items()})


def _listed_apart(extract: Extract, column: str) -> pl.Series:
    """Ids such as `a` and `A`, where the source's own catalogue has both."""
    return rivals(
        extract.tables.get(f"{column}s", pl.DataFrame(schema={column: pl.String}))[column]
    )


def remove_staff(extracts: Sequence[Extract], named: Sequence[str], key: pl.DataFrame) -> None:
    """Whoever one source marks as staff, or the user names, is left out of all of them."""
    wanted = [name.strip().lower() for name in named]
    people = people_in([key, *students_of(extracts)]).select(MARKS)
    chosen = people.filter(pl.any_horizontal(pl.all().str.to_lowercase().is_in(wanted)))
    for unknown in set(wanted) - {mark.lower() for row in chosen.rows() for mark in row if mark}:
        marks = (mark for row in people.rows() for mark in row if mark)
        nearest = nearest_note(unknown, marks)
        log.warning("--staff %s: nobody has this id or address.%s", unknown, nearest)
    if staff := set(chosen["student"]).union(*(extract.staff for extract in extracts)):
        staff |= set(key.filter(pl.col("student").is_in(staff))["pseudonym"])
        for extract in extracts:
            is_staff = pl.col("student").is_in(staff)
            if "students" in extract.mentions:
                extract.mentions["students"] = extract.mentions["students"].filter(~is_staff)
            for name in sorted(extract.tables.keys() & {"submissions", "students"}):
                extract.tables[name] = extract.leave_out(extract.tables[name], is_staff, "staff")


def namesakes_note(before: pl.Series, after: pl.Series) -> list[str]:
    """Which of a course's new students share their id with another."""
    added = after.filter(after.str.contains(r"~\d+$") & ~after.is_in(before.implode()))
    if added.is_empty():
        return []
    more = ", ..." if added.len() > NAMESAKES_SHOWN else ""
    return [
        "Some ids stand for two people, whose addresses or names differ. The second has a number "
        f"after the id: {', '.join(added.head(NAMESAKES_SHOWN))}{more}."
    ]


class _Register:
    """Everyone who has been met so far."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.by_id: dict[str, dict[str, Person]] = defaultdict(dict)
        """For each id that a source gave, the people who have it."""
        self.by_mark: dict[str, Person] = {}

    def enrol(self, people: pl.DataFrame) -> None:
        """Note people whose ids are settled."""
        for person, marks in _with_own_marks(people):
            self._note(person, marks)

    def enter(self, people: pl.DataFrame, apart: pl.Series) -> dict[str, Person]:
        """Note one source's people, and return who each of its ids is."""
        listed = pl.Series("student", [*self.by_id, *apart], pl.String)
        spelled = people.with_columns(as_listed(people["student"], listed))
        found: dict[str, Person] = {}
        met: dict[str, str] = {}  # two ids that the source spells apart stay two people
        for given, (person, marks) in zip(people["student"], _with_own_marks(spelled), strict=True):
            if person.student not in met:
                met[person.student] = self._id_of(person, marks, met)
            found[given] = _under_id(person, met[person.student])
            self._note(found[given], marks)
        return found

    def _id_of(self, person: Person, marks: Sequence[str], met: Mapping[str, str]) -> str:
        namesakes = self.by_id.get(given_id(person.student), {})
        claimed = {met[student] for student in namesakes if student in met}
        free = {student: it for student, it in namesakes.items() if student not in claimed}
        if student := best_match(person, free) or self._described_before(person, free):
            return student
        for other in (self.by_mark[mark] for mark in marks if mark in self.by_mark):
            emails = {email.lower() for email in (person.email, other.email) if email}
            if len(emails) < 2 and other.student not in namesakes:
                return other.student
        return unused_id(person.student, namesakes)

    def _described_before(self, person: Person, namesakes: Mapping[str, Person]) -> str | None:
        """The student whom a source described like this, before the teacher corrected it."""
        column = "email" if person.email else "name" if person.name else "sid"
        value = getattr(person, column)
        return next((it for it in namesakes if self.record.says(it, column, value)), None)

    def _note(self, person: Person, marks: Sequence[str]) -> None:
        namesakes = self.by_id[given_id(person.student)]
        namesakes[person.student] = combined(namesakes.get(person.student, person), person)
        self.by_mark |= dict.fromkeys(marks, namesakes[person.student])
        if person.other_id:
            self.by_id[person.other_id][person.student] = namesakes[person.student]


def _under_id(person: Person, student: str) -> Person:
    """The person with the course's id. The source's is kept if nothing else would lead to them."""
    given = given_id(person.student)
    if "@" in given or given in (given_id(student), person.sid):
        return person._replace(student=student)
    return person._replace(student=student, other_id=given)


def _with_own_marks(people: pl.DataFrame) -> list[tuple[Person, list[str]]]:
    """Each person, with those of their id, address and number that nobody else there has."""
    marks = people.select(pl.col(*MARKS).str.to_lowercase()).rows()
    owners = Counter(mark for row in marks for mark in set(row))
    return [
        (Person._make(person), [mark for mark in row if mark and owners[mark] == 1])
        for person, row in zip(people.iter_rows(), marks, strict=True)
    ]


def _rename(extract: Extract, column: str, ids: Mapping[str, str]) -> None:
    if changed := {old: new for old, new in ids.items() if old != new}:
        if column == "student":
            extract.staff = {changed.get(student, student) for student in extract.staff}
        for tables in (extract.tables, extract.mentions):
            for name, table in tables.items():
                if column in table:
                    tables[name] = table.with_columns(pl.col(column).replace(changed))


def _unify_tests(extracts: Sequence[Extract]) -> None:
    """Names in results come first, which also mends a course that lists one test twice."""
    listed: dict[str, dict[str, None]] = defaultdict(dict)
    for extract in extracts:
        results = flat_results(extract.submissions, "problem")
        ids: dict[tuple[str, str], str] = {}
        for table in (results, *extract.catalogue("tests")):
            tests = table.select("problem", "test").drop_nulls().unique(maintain_order=True)
            for problem, names in tests.group_by("problem").agg("test").iter_rows():
                if extract is extracts[0]:
                    names = [name for name in names if name not in listed[problem]]
                same = same_tests(names, listed[problem])
                for name in names:
                    listed[problem][ids.setdefault((problem, name), same.get(name, name))] = None
        rename_tests(extract, ids)


def rename_tests(extract: Extract, ids: Mapping[tuple[str, str], str]) -> None:
    """Give tests, named by problem and test, other ids in the catalogue and in the results."""
    changed = [(problem, old, new) for (problem, old), new in ids.items() if old != new]
    if not changed:
        return
    renames = pl.DataFrame(changed, ["problem", "test", "__id__"], orient="row")

    def renamed(table: pl.DataFrame) -> pl.DataFrame:
        table = table.join(renames, on=["problem", "test"], how="left", maintain_order="left")
        return table.with_columns(test=pl.coalesce("__id__", "test")).drop("__id__")

    for tables in (extract.tables, extract.mentions):
        if "tests" in tables:
            tables["tests"] = renamed(tables["tests"])
    results = renamed(flat_results(extract.submissions, "problem")).drop("problem")
    extract.tables["submissions"] = with_results(extract.submissions, results)
