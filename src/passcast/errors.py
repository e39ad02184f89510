"""Mistakes that the user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Bad input or set-up. The message is all that the command line shows."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{feature} needs the '{extra}' extra ({error.name} is not installed). "
            f'In a checkout of passcast, run: pip install ".[{extra}]"'
        ) from error
