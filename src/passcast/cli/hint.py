"""hint."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

import passcast
from passcast.cli import options
from passcast.terms import counted

if TYPE_CHECKING:
    from passcast.insights import Hint

app = typer.Typer()

LABELS = {
    "call": "Call",
    "input": "Input",
    "expected": "Expected",
    "raises": "Should raise",
    "prints": "Should print",
    "actual": "Your program gives",
    "message": "Message",
}


@app.command()
def hint(
    course: options.CourseFolder,
    submission: Annotated[str | None, typer.Argument(help="A failing submission's id.")] = None,
    student: Annotated[str | None, typer.Option(help="Or their latest failure.")] = None,
    problem: Annotated[str | None, typer.Option(help="With --student: on this problem.")] = None,
    steps: Annotated[
        int, typer.Option(min=1, max=3, help="1: a failing test. 2: the place. 3: the mistake.")
    ] = 3,
    show_change: Annotated[bool, typer.Option("--show-change", help="The answer too.")] = False,
    show_hidden: Annotated[bool, typer.Option("--show-hidden", help="Hidden tests too.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print an object.")] = False,
) -> None:
    """Give a hint on a failing program: a failing test, where to look, and the kind of mistake."""
    found = passcast.hint(
        passcast.read_course(course),
        submission,
        student=student,
        problem=problem,
        steps=steps,
        show_change=show_change,
        show_hidden=show_hidden,
    )
    print(json.dumps(asdict(found)) if as_json else _as_text(found, steps, show_change))


def _as_text(found: "Hint", steps: int, show_change: bool) -> str:
    paragraphs = ["\n".join(_failure(found))]
    if found.lines:
        listed = [f"{number:5}  {text}" for number, text in found.lines.items()]
        paragraphs.append("\n".join(["Look here:", *listed]))
    if found.mistakes:
        paragraphs.append("\n- ".join(["What is wrong:", *found.mistakes]))
    elif steps > 1 and not found.was_run:
        paragraphs.append("The tests cannot be run here, so this hint cannot say where to look.")
    elif steps > 1 and not found.lines:
        paragraphs.append("No repair was found, so this hint cannot say where the mistake is.")
    if found.advice:
        paragraphs.append(found.advice)
    if found.diff:
        paragraphs.append(f"This change makes the program pass:\n{found.diff.rstrip()}")
    elif show_change and (found.mistakes or found.lines):
        paragraphs.append("There is no small change that can be shown.")
    text = "\n\n".join(paragraphs)
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)  # no terminal codes


def _failure(found: "Hint") -> Iterator[str]:
    if not found.tests:
        hidden = counted(found.hidden_tests, "hidden test")
        yield f"The program fails {hidden}." if found.hidden_tests else "The program does not pass."
        return
    simplest, others = found.tests[0], len(found.tests) - 1 + found.hidden_tests
    if simplest["verdict"] == "compile_error":
        yield "The program does not compile."
        yield indent(simplest["message"] or "", "  ")
        return
    more = f", and {counted(others, 'other')}" if others else ""
    yield f"The program fails the test {simplest['label']}{more}."
    for name, label in LABELS.items():
        if text := (simplest[name] or "").rstrip("\n"):
            yield f"  {label}:\n{indent(text, '    ')}" if "\n" in text else f"  {label}: {text}"
