"""Where files go: outputs appear whole or not at all, and caches are the user's own."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from passcast.errors import UserError


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".passcast-") as scratch:
        yield Path(scratch) / path.name


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a draft path that replaces `path` when the block succeeds."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a plain file; name a file to write.")
    with _draft_beside(path) as draft:
        yield draft
        draft.replace(path)


@contextmanager
def atomic_folder(path: Path, *, owns: tuple[str, ...]) -> Iterator[Path]:
    """Yield a draft folder that replaces `path` when the block succeeds.

    `owns` holds glob patterns of the entries that this kind of output consists of. Only those
    are replaced: whatever else the user keeps in the folder stays.
    """
    path = path.resolve()
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file; name a folder to write.")
    with _draft_beside(path) as draft:
        draft.mkdir()
        yield draft
        if not path.exists():
            draft.rename(path)
            return
        # Entries are swapped one by one, so the folder itself (perhaps the working folder) stays.
        outdated = {entry for pattern in owns for entry in path.glob(pattern)}
        for entry in draft.iterdir():
            if (path / entry.name).is_dir():
                (path / entry.name).rename(draft.with_name(f"{draft.name}.{entry.name}"))
            outdated.discard(entry.replace(path / entry.name))
        for entry in outdated:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def cache_folder(name: str) -> Path:
    """A private folder under $PASSCAST_CACHE, or under the platform's cache folder."""
    root = Path(os.environ.get("PASSCAST_CACHE") or user_cache_path("passcast"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / name).mkdir(mode=0o700, exist_ok=True)
    return root / name
