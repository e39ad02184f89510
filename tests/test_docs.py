"""The manual's examples run, page by page, beside a copy of the demo course."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from passcast import demo_course, write_course

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples(page):
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield text
        else:
            lines = (
                shlex.split(line, comments=True) for line in text.replace("\\\n", "").split("\n")
            )
            yield from (words[1:] for words in lines if words[:1] == ["passcast"])


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_course(demo_course(), "course")
    namespace = {"__name__": "example"}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), namespace)
        else:
            run = cli(*example)
            assert run.status == 0, f"{example}: {run.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_a_plain_import_gives_each_dotted_name_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = set(re.findall(r"`(passcast\.\w+(?:\.\w+)?)[`(]", manual))
    names -= {"passcast.evaluation.studies", "passcast.methods.extra_inputs"}  # inner modules
    assert "passcast.report.report" in names
    # One name's import could make another work, so the first parts are checked before any is used.
    first_parts = {name.split(".")[1] for name in names}
    script = f"import passcast; assert {first_parts} <= set(dir(passcast)); {'; '.join(names)}"
    subprocess.run([sys.executable, "-c", script], check=True)
