"""Telling when a method's code has changed, so that nothing cached outlives it."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from passcast.methods.interface import Method
from passcast.storage import files_digest


@cache
def source_digest(kind: type[Method[Any]]) -> str:
    """A digest of the Python files of passcast, and of the package of a method from elsewhere."""
    packages = {base.__module__.split(".")[0] for base in kind.__mro__ if issubclass(base, Method)}
    return files_digest(path for name in packages for path in _files_of(name))[:16]


def _files_of(name: str) -> list[Path]:
    """All of a package's files. For a module on its own, those beside it."""
    module = sys.modules.get(name)
    if folders := getattr(module, "__path__", None):
        return [path for folder in folders for path in Path(folder).rglob("*.py")]
    file = getattr(module, "__file__", None)
    return list(Path(file).parent.glob("*.py")) if file else []
