"""The `passcast` command. Each module here holds an `app` of commands, thin over the Python API.

Commands import what they need when they run, which keeps `--help` quick.
"""

import io
import logging
import pkgutil
import sys
from importlib import import_module

import typer

from passcast.errors import UserError
from passcast.progress import log

app = typer.Typer(
    help="Forecast which tests each student will fail next, and what code they will write.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(__path__):
    if commands := getattr(import_module(f"{__name__}.{_module.name}"), "app", None):
        app.add_typer(commands)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in files, whatever the locale
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="passcast")
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        log.removeHandler(handler)
