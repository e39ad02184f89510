"""Telling when a method's code has changed, so that nothing cached outlives it."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from passcast.methods.interface import Method
from passcast.storage import files_digest

PACKAGE = Path(__file__).parents[1]


@cache
def source_digest(kind: type[Method[Any]]) -> str:
    """A digest of passcast's Python files, and of those beside a method from elsewhere."""
    bases = [base for base in kind.__mro__ if issubclass(base, Method)]
    files = [getattr(sys.modules.get(base.__module__), "__file__", None) for base in bases]
    beside = {path for file in files if file for path in Path(file).parent.glob("*.py")}
    return files_digest(beside.union(PACKAGE.rglob("*.py")))[:16]
