"""What every HTML page of passcast shares: the Jinja environment, the head, and safe writing.

A page's template extends `base.html`, and fills its blocks `title`, `style` and `body`. A page is
one file that loads nothing, and users' text is escaped wherever a template writes it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from passcast.storage import atomic_file, check_replaceable

HEAD_BYTES = 8192
"""A page's title lies within this much of its start."""


@dataclass(frozen=True)
class PageKind:
    """A kind of page, which may replace a file only if that is a page of the same kind."""

    name: str
    """Such as 'a passcast report'."""
    title: str
    """A regular expression for the title, by which an earlier page is recognised."""

    def check_replaceable(self, path: Path) -> None:
        check_replaceable(path, self.name, self._is_in)

    def write(self, path: Path, html: str) -> None:
        self.check_replaceable(path)
        with atomic_file(path) as draft:
            draft.write_text(html, encoding="utf-8", newline="")

    def _is_in(self, path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES).decode(errors="replace")
        return bool(re.search(f"<title>{self.title}</title>", head, re.DOTALL))


def as_phrase(phrase: str) -> Markup:
    """A phrase, with what stands between backticks as code."""
    code = Markup("<code>{}</code>")
    parts = enumerate(phrase.split("`"))
    return Markup("").join(code.format(part) if n % 2 else part for n, part in parts)


def as_sentence(phrase: str) -> Markup:
    """The same, with a capital first letter."""
    return as_phrase(phrase[:1].upper() + phrase[1:])


def templates_of(package: str, *filters: Callable[..., Any]) -> Environment:
    """The templates in a package's folder `templates`. Each filter goes by its function's name."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__name__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    functions: list[Callable[..., Any]] = [as_phrase, as_sentence, *filters]
    environment.filters |= {function.__name__: function for function in functions}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment
