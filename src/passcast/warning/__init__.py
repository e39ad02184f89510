"""The early warning: who will fall behind on the coming assignment, and what help fits them."""

from passcast.warning.kinds_of_help import KINDS, Kind
from passcast.warning.pipeline import EarlyWarning, early_warning, warn
from passcast.warning.trust import Changes, ExamLink

__all__ = ["KINDS", "Changes", "EarlyWarning", "ExamLink", "Kind", "early_warning", "warn"]
