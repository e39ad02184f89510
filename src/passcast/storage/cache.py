"""The cache, which only its owner can read and which is safe to delete."""

import hashlib
import os
from functools import cache
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """A private folder under $PASSCAST_CACHE, or under the platform's cache folder."""
    root = Path(os.environ.get("PASSCAST_CACHE") or user_cache_path("passcast"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / name).mkdir(mode=0o700, exist_ok=True)
    return root / name


@cache
def package_digest(package: str) -> str:
    """A digest of a package's Python files, for the key of what that package computes."""
    sources = [file.read_bytes() for file in files(package).iterdir() if file.name.endswith(".py")]
    return hashlib.sha256(b"".join(sorted(sources))).hexdigest()
