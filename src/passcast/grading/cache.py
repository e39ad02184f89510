"""Verdicts that have been reached before, kept on disk."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from passcast.errors import UserError
from passcast.storage import cache_folder


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def toolchain_digest(tool: Path) -> str:
    """Changes whenever the tool or the grader does."""
    installed = tool.stat()
    return digest(str(tool), installed.st_size, installed.st_mtime_ns, _grader_digest())


@cache
def _grader_digest() -> str:
    files = sorted(f for f in Path(__file__).parent.rglob("*") if f.suffix in (".py", ".java"))
    return digest(*(file.read_text(encoding="utf-8") for file in files))


@dataclass(frozen=True)
class Cache:
    database: sqlite3.Connection

    def get(self, keys: Iterable[str]) -> dict[str, str]:
        query = "SELECT key, outcome FROM outcomes WHERE key IN (SELECT value FROM json_each(?))"
        return dict(self.database.execute(query, [json.dumps(list(keys))]))

    def put(self, outcomes: Mapping[str, str]) -> None:
        """Store all of them or none, whenever the process may end."""
        with self.database:
            self.database.executemany("REPLACE INTO outcomes VALUES (?, ?)", outcomes.items())


@contextmanager
def open_cache() -> Iterator[Cache]:
    path = cache_folder("grading") / "outcomes.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS outcomes (key TEXT PRIMARY KEY, outcome)")
            yield Cache(database)
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"The cache {path} cannot be used ({error}). It is safe to delete."
        ) from None
