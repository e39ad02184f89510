"""A problem package in Kattis's format, old or new, which DOMjudge and others use too."""

import re
from pathlib import Path
from typing import Any

from passcast.course.schema import ROW
from passcast.errors import UserError
from passcast.importers.extract import Extract, log_of
from passcast.importers.files import entries, entry_named, read_text
from passcast.importers.formats import KATTIS_WITH_EXAMPLES, latex
from passcast.importers.formats.autograder import mapping
from passcast.importers.formats.problems import add_problems, title_of
from passcast.importers.formats.ruby_yaml import read_yaml
from passcast.importers.programs import ProgramCells, read_program

_VERDICTS = {
    "accepted": "pass",
    "time_limit_exceeded": "timeout",
    "run_time_error": "error",
    **dict.fromkeys(["wrong_answer", "partially_accepted", "rejected", "brute_force"], "wrong"),
}
LONGEST_LINK = 250
_RUNNABLE = ("python", "java", "cpp", "c")
_OTHER_KINDS = re.compile("interactive|multi-pass|submit-answer")
_TOLERANCES = {
    "float_absolute_tolerance": ["absolute"],
    "float_relative_tolerance": ["relative"],
    "float_tolerance": ["absolute", "relative"],
}


def recognises(path: Path) -> bool:
    described = entry_named(path, "problem.yaml", "domjudge-problem.ini")
    return described is not None and (path / "data").is_dir()


def read(path: Path, extract: Extract) -> None:
    settings = _settings(entry_named(path, "problem.yaml"))
    statement = _statement(path)
    title = settings.get("name")
    if isinstance(title, dict):
        title = title.get("en") or next(iter(title.values()), None)
    examples = _examples(path, extract)
    accepted = [it for name, it in examples.items() if name.startswith("accepted/") and it["code"]]
    solution = min(accepted, key=_preference, default=None)
    keywords = settings.get("keywords") or []
    limits = mapping(settings.get("limits"))
    problem = {
        "problem": extract.name,
        "title": title or title_of(statement),
        "statement": statement,
        "concepts": ";".join(map(str, keywords.split() if isinstance(keywords, str) else keywords)),
        "solution": solution and solution["code"],
        "language": solution and solution["language"],
        "time_limit": limits.get("time_limit") or _time_limit(path),
        "memory_limit": limits.get("memory"),
    }
    tests, flags = _tests(path, extract.name)
    if obstacle := _obstacle(path, settings, flags):
        extract.notes.append(f"{extract.origin} {obstacle}, so its tests are taken as names only.")
        tests = [test | {"input": None, "expected": None} for test in tests]
    else:
        words = [*_words(settings.get("validator_flags")), *next(iter(flags), ())]
        problem |= _comparison(path, settings, words, extract)
    add_problems(extract, [problem], tests)
    if extract.format == KATTIS_WITH_EXAMPLES:
        _add_examples(examples, extract)
    elif examples:
        extract.notes.append(
            f"To import a package's example programs: --format {KATTIS_WITH_EXAMPLES}"
        )


def _settings(file: Path | None) -> dict[str, Any]:
    return mapping(read_yaml(file)) if file and file.is_file() else {}


def _statement(package: Path) -> str | None:
    """In English, if there is a choice."""
    files = [
        file
        for folder in ("statement", "problem_statement")
        for file in entries(package / folder)
        if re.fullmatch(r"problem(\.[\w-]+)?\.(md|tex)", file.name) and _is_inside(file, package)
    ]
    if not files:
        return None
    file = min(files, key=lambda it: not re.fullmatch(r"problem(\.en.*)?", it.stem))
    text = read_text(file)
    return (latex.as_markdown(text) if file.suffix == ".tex" else text).strip()


def _time_limit(package: Path) -> str | None:
    """The old format has none, but DOMjudge and problemtools each note one beside it."""
    for name, pattern in ((".timelimit", ""), ("domjudge-problem.ini", r"timelimit\s*=\W*?")):
        file = package / name
        if file.is_file() and (found := re.search(rf"{pattern}(\d+\.?\d*)", read_text(file))):
            return found[1]
    return None


def _tests(package: Path, problem: str) -> tuple[list[dict[str, Any]], set[tuple[str, ...]]]:
    """The tests in the order of judging, and each list of flags that they give the validator."""
    data = package / "data"
    tests, flags = [], set()
    for group in ("sample", "secret"):
        for file in sorted((data / group).rglob("*.in"), key=lambda it: it.with_suffix("").parts):
            if any(name.endswith(".files") for name in file.relative_to(data).parts):
                continue
            tests.append(
                {
                    "problem": problem,
                    "test": file.relative_to(data).with_suffix("").as_posix(),
                    "input": _test_data(file, package),
                    "expected": _test_data(file.with_suffix(".ans"), package),
                    "hidden": group == "secret",
                }
            )
            flags.add(_flags(file, data))
    return tests, flags


def _test_data(file: Path, package: Path) -> str:
    """Groups share files through links. In a zip, or on Windows, a link is a file with a path."""
    if not _is_inside(file, package):
        raise UserError(f"{file} is missing, or is a link that leads out of the package.")
    text = read_text(file)
    if len(text) < LONGEST_LINK and re.fullmatch(rf"[\w./-]+\{file.suffix}", text):
        target = file.parent / text
        return read_text(target) if _is_inside(target, package) else text
    return text


def _is_inside(file: Path, package: Path) -> bool:
    return file.is_file() and file.resolve().is_relative_to(package.resolve())


def _flags(test: Path, data: Path) -> tuple[str, ...]:
    """Those of the test itself, or of the nearest group above it that has any."""
    groups = [folder for folder in test.parents if folder.is_relative_to(data)]
    files = [group / name for group in groups for name in ("test_group.yaml", "testdata.yaml")]
    for settings in map(_settings, [test.with_suffix(".yaml"), *files]):
        for key in ("output_validator_args", "output_validator_flags"):
            if key in settings:
                return tuple(_words(settings[key]))
    return ()


def _words(flags: Any) -> list[str]:
    if isinstance(flags, dict):
        return _words(flags.get("flags"))
    return " ".join(map(str, flags)).split() if isinstance(flags, list) else (flags or "").split()


def _validators(package: Path, settings: dict[str, Any]) -> list[Path]:
    """The old format uses its validators only when it says `validation: custom`."""
    if (new := package / "output_validator").is_dir():
        inside = entries(new)
        return inside if len(inside) == 1 and inside[0].is_dir() else [new]
    is_old = settings.get("problem_format_version", "legacy") in ("legacy", "legacy-icpc")
    if is_old and not str(settings.get("validation")).startswith("custom"):
        return []
    return entries(package / "output_validators")


def _obstacle(package: Path, settings: dict[str, Any], flags: set[tuple[str, ...]]) -> str | None:
    """Why passcast could not judge a program as the package does."""
    if kind := _OTHER_KINDS.search(f"{settings.get('type')} {settings.get('validation')}"):
        return f"is of the kind '{kind[0]}'"
    if entries(package / "include") or any((package / "data").rglob("*.files")):
        return "adds files to each submission"
    if len(flags) > 1:
        return "compares the output of different tests in different ways"
    validators = _validators(package, settings)
    if len(validators) > 1:
        return "has several output validators"
    if not validators and str(settings.get("validation")).startswith("custom"):
        return "lacks its output validator"
    if any(read_program(it, lambda *_: None)["language"] not in _RUNNABLE for it in validators):
        return "has an output validator that is not in Python, Java, C or C++"
    return None


def _comparison(
    package: Path, settings: dict[str, Any], flags: list[str], extract: Extract
) -> dict[str, str | None]:
    for validator in _validators(package, settings):
        checker = read_program(validator, extract.skip)["code"]
        return {"comparison": " ".join(["checker", *flags]), "checker": checker}
    words = ["exact" if "space_change_sensitive" in flags else "tokens"]
    words += [] if "case_sensitive" in flags else ["ignore-case"]
    remaining = iter(flags)
    for flag in remaining:
        if flag in _TOLERANCES:
            amount = next(remaining, "")
            words += [f"{kind}={amount}" for kind in _TOLERANCES[flag]]
        elif flag not in ("space_change_sensitive", "case_sensitive"):
            raise UserError(f"{extract.origin}: the default validator has no flag '{flag}'.")
    return {"comparison": " ".join(words)}


def _examples(package: Path, extract: Extract) -> dict[str, ProgramCells]:
    return {
        f"{folder.name}/{example.name}": read_program(example, extract.skip)
        for folder in entries(package / "submissions")
        for example in entries(folder)
        if example.resolve().is_relative_to(package.resolve())
    }


def _preference(program: ProgramCells) -> int:
    language = program["language"]
    return _RUNNABLE.index(language) if language in _RUNNABLE else len(_RUNNABLE)


def _add_examples(examples: dict[str, ProgramCells], extract: Extract) -> None:
    rows = [
        {
            ROW: name,
            "student": name,
            "problem": extract.name,
            "verdict": _VERDICTS.get(name.partition("/")[0]),
            **program,
        }
        for name, program in examples.items()
    ]
    extract.add_log(log_of(rows))
