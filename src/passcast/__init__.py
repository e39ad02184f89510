"""Forecast which tests each student will fail next, and what code they will write.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from passcast.course import Course as Course
    from passcast.course import make_course as make_course
    from passcast.course import read_course as read_course
    from passcast.course import write_course as write_course
    from passcast.demo import demo_course as demo_course
    from passcast.errors import UserError as UserError
    from passcast.evaluation import evaluate as evaluate
    from passcast.feedback import make_feedback as make_feedback
    from passcast.grading import grade as grade
    from passcast.importers import export_progsnap2 as export_progsnap2
    from passcast.importers import import_course as import_course
    from passcast.insights import audit as audit
    from passcast.insights import bug_groups as bug_groups
    from passcast.insights import hint as hint
    from passcast.insights import mastery as mastery
    from passcast.insights import recommend as recommend
    from passcast.insights import try_test as try_test
    from passcast.level import pass_rates as pass_rates
    from passcast.live import Live as Live
    from passcast.methods import Model as Model
    from passcast.methods import fit as fit
    from passcast.methods import load_model as load_model
    from passcast.repairs import repair as repair
    from passcast.report import make_report as make_report
    from passcast.suggestions import suggest_tests as suggest_tests
    from passcast.warning import early_warning as early_warning

_HOMES = {
    "Course": "course",
    "make_course": "course",
    "read_course": "course",
    "write_course": "course",
    "UserError": "errors",
    "import_course": "importers",
    "export_progsnap2": "importers",
    "grade": "grading",
    "repair": "repairs",
    "Model": "methods",
    "fit": "methods",
    "load_model": "methods",
    "early_warning": "warning",
    "pass_rates": "level",
    "evaluate": "evaluation",
    "audit": "insights",
    "bug_groups": "insights",
    "hint": "insights",
    "mastery": "insights",
    "recommend": "insights",
    "try_test": "insights",
    "suggest_tests": "suggestions",
    "make_report": "report",
    "make_feedback": "feedback",
    "Live": "live",
    "demo_course": "demo",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'passcast' has no attribute {name!r}")
    return getattr(import_module(f"passcast.{_HOMES[name]}"), name)
