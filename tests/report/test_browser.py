"""The report in Chromium, with the network off. Any request or console message fails a test."""

import csv
import shutil
from dataclasses import replace

import polars as pl
import pytest
from classroom import classroom

from passcast import fit
from passcast.report import report
from passcast.report.expected_bugs import BugBacktest, LikelyBug, LikelyBugs
from passcast.report.sharing import for_sharing

pytestmark = pytest.mark.xdist_group("report")

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

VIEWS = {
    "Students": "Students",
    "Heatmap": "Students by tests",
    "Trust": "What to rely on",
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


def exported(page, name):
    """The CSV of the table with this name, as a list of dictionaries."""
    with page.expect_download() as download:
        shown(page, f".scrolls:has([data-name='{name}']) + .tools :text('Export CSV')").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def quick(course, **options):
    return report(course, fit(course, "irt"), **options)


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
    names = shown(page, "tbody th a")
    expect(names).to_have_count(50)
    page.get_by_role("button", name="Show all").click()
    expect(names).to_have_text(students["name"].to_list())
    for _ in range(2):
        page.get_by_role("button", name="Rank").click()
    expect(names.first).to_have_text(students["name"][-1])
    assert len(exported(page, "students")) == 52
    page.get_by_role("searchbox").fill(students["student"][7].upper())
    expect(names).to_have_text([students["name"][7]])
    (row,) = exported(page, "students")
    assert (row["student"], row["rank"]) == (students["student"][7], "8")
    assert float(row["first"]) == pytest.approx(students["first"][7], abs=0.0001)


def test_a_search_does_not_match_figures_in_the_reasons(opened, demo_report):
    page = opened(demo_report, "students")
    expect(shown(page, "tbody")).to_contain_text("12")
    page.get_by_role("searchbox").fill("12")
    named = demo_report.students.filter(pl.col("student").str.contains("12"))
    expect(shown(page, "tbody th a")).to_have_text(named["name"].to_list())


def test_back_returns_to_the_same_place_in_the_list(opened, demo_report):
    page = opened(demo_report, "students")
    link = shown(page, "tbody a").nth(40)
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    expect(shown(page, "h1")).to_be_in_viewport()
    page.go_back()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == place > 0


def test_reload_keeps_the_search_and_next_follows_the_sort(opened, demo_report):
    page = opened(demo_report, "students")
    page.get_by_role("searchbox").fill("07")
    for _ in range(2):
        page.get_by_role("button", name="Student").click()
    names = sorted((name for name in demo_report.students["name"] if "07" in name), reverse=True)
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("07")
    expect(shown(page, "tbody th a")).to_have_text(names)
    shown(page, "tbody a").nth(1).click()
    page.get_by_role("link", name="Next").click()
    expect(shown(page, "h1")).to_have_text(names[2])
    page.reload()
    page.get_by_role("link", name="Previous").click()
    expect(shown(page, "h1")).to_have_text(names[1])


def test_exports_hold_the_data_and_not_what_the_page_makes_of_it(opened):
    course, value = classroom(students=12), "line one\n  line  two\n" + "x" * 300
    course = replace(
        course,
        tests=course.tests.with_columns(input=pl.lit(value), hidden=True),
        students=course.students.with_columns(email=pl.format("{}@example.org", "student")),
    )
    made = quick(course, assignment="lab2")
    page = opened(made)
    hardest = exported(page, "hardest-tests")
    assert len(hardest) == 4 * 3
    assert {(row["test"], row["hidden"], row["input"]) for row in hardest} == {
        (test, "true", value) for test in ("t0", "t1", "t2")
    }
    page.get_by_role("link", name="Heatmap").click()
    cells = {(r["student"], r["problem"], r["test"]): r for r in exported(page, "heatmap")}
    assert len(cells) == made.forecasts.height
    for row in made.forecasts.to_dicts():
        cell = cells[row["student"], row["problem"], row["test"] or ""]
        assert cell["email"] == f"{row['student']}@example.org"
        assert cell["passed"] == str(row["passed"]).lower()
        assert float(cell["probability"]) == pytest.approx(row["probability"], abs=0.0001)


def test_the_hardest_tests_skip_none_and_say_how_many_there_are(opened, demo_report):
    page = opened(demo_report)
    tests = demo_report.items.drop_nulls("test").sort("probability", maintain_order=True)
    names = shown(page, "[data-name=hardest-tests] td:nth-child(2) bdi")
    expect(names).to_have_text(tests["test"].head(8).to_list())
    expect(page.get_by_text(f"8 of {tests.height} rows")).to_be_visible()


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


def is_uncovered(element):
    """Whether the element is the topmost at its own centre."""
    return element.evaluate(
        """element => {
            const box = element.getBoundingClientRect();
            const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
            return element.contains(document.elementFromPoint(x, y));
        }"""
    )


def test_the_heatmap_keeps_its_headings_and_the_focused_cell_in_sight(opened, demo_report):
    page = opened(demo_report, "heatmap")
    page.set_viewport_size({"width": 800, "height": 600})
    expect(page.get_by_role("button", name="more columns →")).to_be_visible()
    shown(page, "tbody a").first.focus()
    last = demo_report.items.height
    for key, times in (("Right", last), ("Down", 45), ("Up", 30), ("Left", last - 1)):
        for _ in range(times):
            page.keyboard.press(f"Arrow{key}")
        assert is_uncovered(page.locator("td:focus")), key
        if key == "Down":
            assert is_uncovered(shown(page, "thead tr:last-child th:last-child"))
            expect(shown(page, ".cue button:visible")).to_contain_text("←")


def test_the_heatmap_names_the_focused_student_while_the_mouse_rests(opened, demo_report):
    page = opened(demo_report, "heatmap")
    shown(page, "tbody tr:nth-child(3) td").first.hover()
    expect(shown(page, ".readout")).to_contain_text(demo_report.students["name"][2])
    shown(page, "tbody a").first.focus()
    for key in ["ArrowRight"] + ["ArrowDown"] * 45:
        page.keyboard.press(key)
    page.wait_for_timeout(300)  # the browser tells a resting mouse of the scroll a little later
    expect(shown(page, ".readout")).to_contain_text(demo_report.students["name"][45])


def test_looking_back_later_attempts_stand_apart_from_those_that_the_reasons_count(opened):
    page = opened(quick(classroom(students=12), assignment="lab2"), "student/0")
    expect(shown(page, ".findings").first).to_contain_text("of 8 problems first time")
    for name, problems in (("attempts", range(8)), ("later-attempts", range(8, 12))):
        newest_first = [f"p{number}" for number in reversed(problems)]
        expect(shown(page, f"[data-name={name}] tbody th")).to_have_text(newest_first)


def test_a_long_history_and_the_mastery_chart_show_their_newest_end(opened):
    page = opened(quick(classroom(students=4, problems=112)))
    page.set_viewport_size({"width": 280, "height": 800})
    page.evaluate("location.hash = 'student/0'")
    expect(shown(page, ".attempts tbody th").first).to_have_text("p111")
    expect(shown(page, "p")).to_contain_text(["The first 12 steps are left out"])
    shown(page, "h2:text('Concept mastery')").evaluate("heading => heading.scrollIntoView()")
    assert shown(page, ".timeline").evaluate("frame => frame.scrollWidth > frame.clientWidth")
    assert is_uncovered(shown(page, ".timeline tbody td:last-child").first)


def test_a_concept_lists_who_is_weak_in_it(opened, demo_report):
    page, concept = opened(demo_report, "concepts"), demo_report.mastery.concepts.row(0, named=True)
    shown(page, "table a").first.click()
    expect(shown(page, "h1")).to_have_text(concept["concept"])
    weak = demo_report.mastery.present.filter("weak", concept=concept["concept"])
    rows = exported(page, f"concept-{concept['concept']}")
    assert {row["student"] for row in rows} == set(weak["student"])
    assert len(rows) == concept["weak"] > 0
    assert all(2 * int(row["passed_first_time"]) <= int(row["tried"]) for row in rows)
    assert max(float(row["mastery"]) for row in rows) <= 0.5
    assert sorted(rows, key=lambda row: float(row["mastery"])) == rows


def test_a_name_on_a_bug_opens_that_submission(opened, demo, demo_report):
    page = opened(demo_report, "bugs")
    link = shown(page, "a[href^='#submission/']").first
    own = demo_report.submissions.row(int(link.get_attribute("href").split("/")[1]), named=True)
    assert link.text_content() == demo.students.filter(student=own["student"])["name"].item()
    link.evaluate("link => link.click()")
    expect(shown(page, "h1")).to_contain_text(own["student"].removeprefix("sim-"))
    assert shown(page, "pre").text_content() == demo.submissions["code"][own["row"]]


def test_the_audit_puts_broken_tests_first_and_filters_by_advice(opened):
    course = classroom(students=24)
    is_broken = pl.col("submission").is_in(
        course.submissions.filter(problem="p7")["submission"].implode()
    )
    verdict = pl.when(is_broken, test="t1").then(pl.lit("wrong")).otherwise("verdict")
    course = replace(course, results=course.results.with_columns(verdict=verdict))
    page = opened(quick(course.where(pl.col("problem") != "p11")), "tests")
    expect(shown(page, ".lead")).to_contain_text("33 tests of 11 of the course's 12 problems")
    rows = shown(page, "[data-name=audit-by-test] tbody tr")
    expect(rows.first).to_contain_text("Broken")
    page.get_by_role("combobox").select_option("Mend")
    expect(rows).to_have_count(1)
    assert [(r["problem"], r["test"]) for r in exported(page, "audit-by-test")] == [("p7", "t1")]


def test_a_students_page_has_programs_ability_mastery_and_attempts(opened, demo, demo_report):
    page, student = opened(demo_report, "student/0"), demo_report.students.row(0, named=True)
    attempts = demo.attempts.filter(student=student["student"])
    expect(shown(page, ".findings").first.locator("li")).to_have_text(student["reasons"])
    expect(shown(page, ".forecast > .beside pre:has(.keyword)")).to_have_count(4)
    expect(shown(page, ".failure pre:has(.keyword)").first).to_be_visible()
    expect(shown(page, ".ability")).to_be_visible()
    expect(shown(page, ".heat tbody th")).to_have_count(demo.concepts["concept"].n_unique())
    passed = attempts.sort("step", descending=True, maintain_order=True)["passed"]
    expect(shown(page, ".squares i")).to_have_text(["✓" if each else "✗" for each in passed])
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
    assert exported(page, "students")[0]["name"] == f"'{MARKUP}"
    details = ("student/0", "concept/1", "submission/0")
    for view in ("overview", "heatmap", "trust", "bugs", "tests", "concepts", *details):
        page.evaluate("view => location.hash = view", view)
        expect(page.locator(f"[data-view={view.split('/')[0]}]")).to_contain_text(
            MARKUP, use_inner_text=True
        )
    expect(page.locator("img")).to_have_count(0)


def test_a_students_page_says_whose_ranking_of_bugs_it_shows(opened, demo_report):
    problem = demo_report.items["problem"][0]
    waiting = demo_report.forecasts.filter(problem=problem).drop_nulls("probability")["student"]
    students = demo_report.students.with_row_index().filter(pl.col("student").is_in(list(waiting)))
    (first, student), (second, _) = students["index", "student"].head(2).rows()
    likely = LikelyBugs(
        is_new=False,
        is_simulated=False,
        backtest=BugBacktest(200, personal=0.5, for_class=0.4, is_personal=True),
        for_class=[LikelyBug("a common slip", 0.3)],
        personal={student: [LikelyBug(f"a `{MARKUP}`", 0.6, made=2)]},
    )
    made = replace(demo_report, bugs=replace(demo_report.bugs, likely={problem: likely}))
    own = shown(opened(made, f"student/{first}"), ".failure").first
    expect(own.locator("td")).to_have_text(["60%", f"A {MARKUP} made on 2 earlier problems"])
    expect(own).to_contain_text("This ranking is personal.")
    expect(own).to_contain_text("50% of them, against 40%")
    other = shown(opened(made, f"student/{second}"), ".failure").first
    expect(other.locator("td")).to_have_text(["30%", "A common slip"])
    expect(other).to_contain_text("the class's ranking, not a personal one")
