"""Forecast which tests each student will fail next, and what code they will write.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from passcast.course import Course as Course
    from passcast.course import read_course as read_course
    from passcast.course import write_course as write_course
    from passcast.errors import UserError as UserError
    from passcast.evaluation import evaluate as evaluate
    from passcast.methods import Model as Model
    from passcast.methods import fit as fit
    from passcast.methods import load_model as load_model

_HOMES = {
    "Course": "course",
    "read_course": "course",
    "write_course": "course",
    "UserError": "errors",
    "Model": "methods",
    "fit": "methods",
    "load_model": "methods",
    "evaluate": "evaluation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'passcast' has no attribute {name!r}")
    return getattr(import_module(f"passcast.{_HOMES[name]}"), name)
