"""Telling a problem's solution from its test files and from the files that those need."""

import ast
import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from passcast.course.files import is_test_file, join_sources, pack_files
from passcast.course.text import decode
from passcast.importers.notebooks import as_source
from passcast.importers.programs import is_source, language_of

SOLUTION_FOLDERS = ("solution", "solutions", "reference")
_SOLUTION = re.compile(r"(?i)solution|reference|^sol\b")
_STARTER = re.compile(r"(?i)starter|template|skeleton|stub")
_HELPER = re.compile(r"(?i)util|helper|grad(er|ing)|check|fixture|test")
_FOR_TESTS = re.compile(r"(^|/)(tests?|secret|hidden|private)/|(^|[/_]|conf)tests?[_.]|Test")
_BUILD_FILES = re.compile(
    r"(?i)run_autograder|run_tests?\.py|setup\.(sh|py)|pom\.xml|makefile|requirements\.txt"
    r"|(build|settings)\.gradle(\.kts)?"
)
_DEFINITION = re.compile(
    r"(?m)^(?:(?:public|final|abstract) +)*(?:def|class|interface|enum|record) +(?!main\b)(\w+)"
)
_COPIED = re.compile(r"/autograder/submission/([\w./-]+\.\w+)")

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Roles:
    solution: dict[str, str]
    test_files: dict[str, bytes]
    unused: list[str]

    def columns(self) -> dict[str, str | None]:
        sources = list(self.solution) or list(filter(is_source, self.test_files))
        return {
            "language": language_of(sources),
            "solution": join_sources(self.solution) if self.solution else None,
            "test_files": pack_files(self.test_files),
        }


def assign_roles(files: Files, has_other_tests: bool = False) -> Roles:
    """A test file must never bring along code that stands in for the student's.

    So a source file is kept for the tests only if the solution is known and defines other things.
    """
    theirs = _students_files(files)
    files = {path: content for path, content in files.items() if not is_build_file(path)}
    solution, taken = _solution(files, theirs)
    rest = {path: content for path, content in files.items() if path not in taken}
    if not any(is_test_file(path, content) for path, content in rest.items()):
        doctests = {} if has_other_tests else _doctests(solution)
        return Roles(solution, doctests, list(rest))
    defined = {name for text in solution.values() for name in _DEFINITION.findall(text)}
    names = {PurePosixPath(path).name for path in [*solution, *(theirs or ())]} - {"__init__.py"}

    def is_needed(path: str) -> bool:
        if is_test_file(path, rest[path]):
            return True
        if not is_source(path):
            return not path.endswith(".ipynb")
        if PurePosixPath(path).name in names or _STARTER.search(path) or is_named_solution(path):
            return False
        return defined.isdisjoint(_DEFINITION.findall(decode(rest[path])))

    needed = {_outside_solution(path): rest[path] for path in rest if is_needed(path)}
    return Roles(solution, needed, [path for path in rest if not is_needed(path)])


def is_named_solution(path: str) -> bool:
    file = PurePosixPath(path)
    return bool(_SOLUTION.search(file.stem) or _SOLUTION.search(file.parent.name))


def is_for_tests(path: str) -> bool:
    """Whether a source file is a test file or, by its name or folder, a helper of one."""
    return is_test_file(path, b"") or bool(_FOR_TESTS.search(path))


def is_build_file(path: str) -> bool:
    """passcast runs the tests itself, and none of the scripts that another system runs."""
    return bool(_BUILD_FILES.fullmatch(path))


def _students_files(files: Files) -> set[str] | None:
    """Those that a Gradescope autograder copies from the submission. None for other folders.

    Where it copies whatever was sent, that is taken to be all but the helpers of the tests.
    """
    if "run_autograder" not in files:
        return None
    named = set(_COPIED.findall(decode(files["run_autograder"])))
    return named or {path for path in files if is_source(path) and not _HELPER.search(path)}


def _solution(files: Files, theirs: Collection[str] | None) -> tuple[dict[str, str], set[str]]:
    """The solution's sources by their paths within it, and the files that they came from."""
    programs = [
        path
        for path in files
        if (is_source(path) or path.endswith(".ipynb"))
        and not (is_test_file(path, b"") or is_test_file(path, files[path]))
    ]
    in_folder = [path for path in programs if _outside_solution(path) != path]
    named = [path for path in programs if is_named_solution(path)]
    language = language_of(list(filter(is_source, named)))  # not one solution in each language
    named = [it for it in named if not is_source(it) or language_of([it]) in (language, None)]
    plain = [path for path in programs if not is_for_tests(path) and not _STARTER.search(path)]
    if theirs is not None:
        plain = [path for path in plain if path in theirs]
    elif len(plain) > 1 and not any(is_test_file(*file) for file in files.items()):
        plain = []
    chosen = in_folder or named or plain
    sources = [
        (path, decode(files[path])) if is_source(path) else as_source(path, files[path])
        for path in chosen
    ]
    return {_outside_solution(path): text for path, text in sources}, set(chosen)


def _outside_solution(path: str) -> str:
    folder, _, inner = path.partition("/")
    return inner if inner and folder.lower() in SOLUTION_FOLDERS else path


def _doctests(solution: Mapping[str, str]) -> dict[str, bytes]:
    """A doctest file for each docstring with examples. The solution is parsed, and never run."""
    import doctest  # slow to load

    found = {}
    for path, text in solution.items():
        if not path.endswith(".py") or ">>>" not in text:
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                docstrings = _docstrings(ast.parse(text), "")
            for name, docstring in docstrings.items():
                if doctest.DocTestParser().get_examples(docstring):
                    stem = name or PurePosixPath(path).stem
                    found[f"doctests/{stem}.doctest"] = f"{docstring}\n".encode()
        except (SyntaxError, ValueError, RecursionError):
            continue
    return found


def _docstrings(node: ast.Module | ast.ClassDef | ast.FunctionDef, name: str) -> dict[str, str]:
    found = {name: ast.get_docstring(node) or ""}
    for child in node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef):
            found |= _docstrings(child, f"{name}.{child.name}".lstrip("."))
    return found
