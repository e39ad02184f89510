"""The cache, which only its owner can read and which is safe to delete."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """A private folder under $PASSCAST_CACHE, or under the platform's cache folder."""
    root = Path(os.environ.get("PASSCAST_CACHE") or user_cache_path("passcast"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / name).mkdir(mode=0o700, exist_ok=True)
    return root / name


def files_digest(paths: Iterable[Traversable]) -> str:
    """A digest of the files' contents, whatever their names and order."""
    return hashlib.sha256(b"".join(sorted(path.read_bytes() for path in paths))).hexdigest()


@cache
def package_digest(package: str) -> str:
    """A digest of a package's Python files, for the key of what that package computes."""
    return files_digest(file for file in files(package).iterdir() if file.name.endswith(".py"))
