"""Programs that have no verdict, score or results. This loads the grader only if there are any."""

from passcast.course import Course
from passcast.progress import log
from passcast.terms import counted


def with_outcomes(course: Course) -> Course:
    """The course, graded if some of its programs have no outcome."""
    if not _count_ungraded(course):
        return course
    from passcast.grading.regrades import grade_missing

    return grade_missing(course)


def mention_ungraded(course: Course) -> None:
    """For work that goes by the course's recorded outcomes alone."""
    if count := _count_ungraded(course):
        log.warning(
            "This leaves out %s without an outcome. To include such programs, first run "
            "passcast grade.",
            counted(count, "program"),
        )


def _count_ungraded(course: Course) -> int:
    return course.submissions["code"].count() - course.attempts["code"].count()
