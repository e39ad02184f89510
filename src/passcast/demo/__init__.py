"""A simulated course to try passcast on. Its problems and programs are real; its students not."""

from passcast.demo.course import demo_course
from passcast.demo.folder import write_demo

__all__ = ["demo_course", "write_demo"]
