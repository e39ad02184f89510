"""The `passcast` command. Each module here holds an `app` of commands, thin over the Python API.

Commands import what they need when they run, which keeps `--help` quick.
"""

import atexit
import gc
import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from passcast.errors import UserError
from passcast.progress import shown_on_stderr

AUDIENCES = {
    "For teachers, each week": ["demo", "import", "report", "feedback", "check-draft"],
    "For teachers, in more depth": [
        *("grade", "repair", "hint", "audit", "suggest-tests", "warn"),
        *("likely-bugs", "mastery", "recommend", "graph"),
    ],
    "For judges and scripts": ["fit", "predict", "serve", "snapshot"],
    "For researchers": [
        "evaluate",
        "benchmark",
        "check-method",
        "replay",
        "export",
        "figures",
        "cases",
    ],
}
"""The headings of `--help`, with their commands in order. Any other command joins the last."""


class _ByAudience(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        *_, last = AUDIENCES
        placed = {name for names in AUDIENCES.values() for name in names}
        groups = AUDIENCES | {last: AUDIENCES[last] + sorted(self.commands.keys() - placed)}
        width = max(map(len, self.commands))
        for heading, names in groups.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (name.ljust(width), (self.commands[name].help or "").split("\n\n")[0])
                        for name in names
                        if name in self.commands
                    ]
                )


app = typer.Typer(
    cls=_ByAudience,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(__path__):
    if commands := getattr(import_module(f"{__name__}.{_module.name}"), "app", None):
        app.add_typer(commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"passcast {version('passcast')}")
        raise typer.Exit


@app.callback()
def _passcast(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Show the version and exit."),
    ] = False,
) -> None:
    """Forecast who will fall behind, which tests they will fail, and what code they will write."""


def main(arguments: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # Python would sweep the libraries' objects once more as it ends
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in files, whatever the locale
    try:
        with shown_on_stderr():
            app(arguments, prog_name="passcast")
    except (UserError, OSError) as error:
        print(f"error: {_in_words(error)}", file=sys.stderr)
        sys.exit(1)


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and not error.filename2:
        return f"{error.filename}: {error.strerror}."
    return str(error)
