"""The course: its tables, and the steps and outcomes that follow from them."""

from passcast.course.course import Course
from passcast.course.folder import read_course, write_course
from passcast.course.tables import read_table, write_table
from passcast.course.validation import make_course

__all__ = ["Course", "make_course", "read_course", "read_table", "write_course", "write_table"]
