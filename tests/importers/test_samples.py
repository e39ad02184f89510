"""Real exports, where they are at hand."""

import pytest

from passcast.course import read_course
from passcast.importers import import_course


@pytest.mark.parametrize(
    ("sample", "counts"),
    [
        ("progsnap2-itap", {"students": 88, "submissions": 2801}),
        ("progsnap2-blockpy.zip", {"submissions": 68}),
        ("codeworkout-tests", {"problems": 50, "tests": 305}),
        ("codeforces-api", {"students": 2, "submissions": 1183}),
        ("gradescope", {"students": 3, "tests": 6, "submissions": 7}),
        ("cpack-tree.tar.gz", {"problems": 10, "submissions": 529}),
        ("kt-sequences", {"students": 20, "submissions": 2000}),
    ],
)
def test_a_sample_imports_without_options_and_only_once(shared, sample, counts):
    first = import_course(shared / "samples" / sample)
    assert first.added.items() >= counts.items()
    again = import_course(shared / "samples" / sample, first.course)
    assert again.course.fingerprint == first.course.fingerprint


def test_codeworkouts_tests_and_entries_are_those_of_the_prepared_course(shared):
    prepared = read_course(shared / "data" / "codeworkout")
    course = import_course([prepared.submissions, shared / "samples" / "codeworkout-tests"]).course
    assert set(course.tests.rows()) == set(prepared.tests.rows())
    entries = [
        set(it.problems["problem", "entry"].drop_nulls().rows()) for it in (course, prepared)
    ]
    assert entries[0] == entries[1]
