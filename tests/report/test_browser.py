"""The report in Chromium, with the network off. Any request or console message fails a test."""

import csv
import shutil
from dataclasses import replace

import polars as pl
import pytest
from classroom import classroom

from passcast import fit
from passcast.report import report
from passcast.report.sharing import for_sharing

pytestmark = pytest.mark.xdist_group("report")

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

VIEWS = {
    "Students": "Students",
    "Heatmap": "Students by tests",
    "Trust": "How far to trust it",
    "Bugs": "Bugs to expect",
    "Test audit": "Test audit",
    "Concepts": "Concepts",
    "Overview": "Before lab4",
}
MARKUP = "=1+1</script><img src=x>\"'&amp{{ 7*7 }}"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    context, complaints = browser.new_context(offline=True), []

    def open_report(made, view=""):
        made.save(tmp_path / "report.html")
        address, page = (tmp_path / "report.html").as_uri(), context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url == address or complaints.append(request.url))
        page.goto(f"{address}#{view}")
        return page

    yield open_report
    context.close()
    assert complaints == []


def shown(page, selector):
    return page.locator(f"section:not([hidden]) {selector}")


def exported(page):
    with page.expect_download() as download:
        shown(page, "button:text('Export CSV')").first.click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(("width", "shareable"), [(1280, False), (360, False), (1280, True)])
def test_every_view_opens_and_fits_the_screen(opened, demo_report, width, shareable):
    page = opened(for_sharing(demo_report) if shareable else demo_report)
    page.set_viewport_size({"width": width, "height": 800})
    name = "Student 1" if shareable else demo_report.students["name"][0]
    for link, headline in [*VIEWS.items(), (name, name)]:
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(shown(page, "h1")).to_have_text(headline)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not {"null", "undefined", "NaN", "nan%"} & set(page.inner_text("main").split())


def test_the_students_can_be_searched_sorted_paged_and_exported(opened, demo_report):
    page, students = opened(demo_report, "students"), demo_report.students
    names = shown(page, "tbody th")
    expect(names).to_have_count(50)
    page.get_by_role("button", name="Show all").click()
    expect(names).to_have_text(students["name"].to_list())
    for _ in range(2):
        page.get_by_role("button", name="Rank").click()
    expect(names.first).to_have_text(students["name"][-1])
    assert len(exported(page)) == 1 + 52
    page.get_by_role("searchbox").fill(students["student"][7].upper())
    expect(names).to_have_text([students["name"][7]])
    header, row = exported(page)
    assert float(row[header.index("Passes first time")]) == pytest.approx(
        students["first"][7], abs=0.005
    )


def test_the_heatmap_shows_the_forecasts_and_works_by_keyboard(opened, demo_report):
    page, student = opened(demo_report, "heatmap"), demo_report.students["student"][1]
    problem = demo_report.problems.row(1, named=True)
    own = demo_report.forecasts.filter(student=student, problem=problem["problem"])
    page.get_by_role("combobox").select_option(problem["title"])
    cells = [round(100 * min(max(p, 0.01), 0.99)) for p in own["probability"]]
    expect(shown(page, "tbody tr:nth-child(2) td")).to_have_text(list(map(str, cells)))
    shown(page, "tbody a").first.focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(shown(page, ".readout")).to_contain_text(
        f"{cells[1]}% chance · {problem['title']}, test {own['test'][1]}"
    )
    for key in ("ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(shown(page, "h1")).to_have_text(demo_report.students["name"][1])
    expect(shown(page, "h1")).to_be_focused()


def test_a_students_page_has_programs_ability_mastery_and_attempts(opened, demo, demo_report):
    page, student = opened(demo_report, "student/0"), demo_report.students.row(0, named=True)
    attempts = demo.attempts.filter(student=student["student"])
    expect(shown(page, ".findings li")).to_have_text(student["reasons"])
    expect(shown(page, ".forecast pre:has(.keyword)")).to_have_count(4)
    expect(shown(page, ".ability")).to_be_visible()
    expect(shown(page, ".heat tbody th")).to_have_count(demo.concepts["concept"].n_unique())
    expect(shown(page, ".squares i")).to_have_text(["✓" if p else "✗" for p in attempts["passed"]])
    page.get_by_role("link", name="Next").click()
    expect(shown(page, "h1")).to_have_text(demo_report.students["name"][1])


def test_a_link_from_the_overview_opens_that_problems_bugs(opened, demo_report):
    page = opened(demo_report)
    page.locator("a[href='#bugs/2']").click()
    expect(shown(page, "[data-part='2'] .bug pre").first).to_be_in_viewport()
    expect(shown(page, "[data-part='2'] ins").first).to_be_visible()
    page.get_by_role("searchbox").fill("leap year")
    expect(shown(page, "summary:visible h3")).to_have_text(["Leap year"])


def test_printing_shows_every_row_and_no_controls(opened, demo_report):
    page = opened(demo_report, "students")
    page.pdf()
    page.emulate_media(media="print")
    expect(shown(page, "tbody tr")).to_have_count(52)
    expect(page.locator("nav")).to_be_hidden()


def test_users_text_stays_text(opened):
    course, text = classroom(students=12), pl.lit(MARKUP)
    course = replace(
        course,
        submissions=course.submissions.with_columns(code=pl.col("code") + f"# {MARKUP}"),
        results=course.results.with_columns(actual=text),
        students=course.students.with_columns(name=text, group=text, cohort=text),
        problems=course.problems.with_columns(title=text, statement=text, concepts=text),
        tests=course.tests.with_columns(input=text, expected=text),
    )
    page = opened(report(course, fit(course, "irt"), title=MARKUP), "students")
    assert exported(page)[1][0] == f"'{MARKUP}"
    for view in ("overview", "heatmap", "trust", "bugs", "tests", "concepts", "student/0"):
        page.evaluate("view => location.hash = view", view)
        expect(page.locator(f"[data-view={view.split('/')[0]}]")).to_contain_text(
            MARKUP, use_inner_text=True
        )
    expect(page.locator("img")).to_have_count(0)
